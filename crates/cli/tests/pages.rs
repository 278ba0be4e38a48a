//! `ssd report`, and the page that `ssd train` leaves. The pages' behaviour is tested in `crates/report/tests/browser`.

mod program;

use program::Scratch;

const TINY: &str = "--device cpu --set network.width=32 --set network.layers=1 --set run.batch=4 \
    --set run.log_every=1 --set run.validation_samples=4 --set sampler.steps=2";
const VIEWER: &str = "id=\"viewer\"";

#[test]
fn training_leaves_a_page_and_never_fails_for_it() {
    let scratch = Scratch::new();
    scratch.ssd(&format!("train --out run --set run.steps=2 {TINY}")).exits(0);
    let page = scratch.read("run/report.html");
    assert!(page.contains(VIEWER) && page.contains("Validation matching") && page.contains("width = 32"));

    scratch.ssd(&format!("train --out hurried --max-time 0s {TINY}")).exits(0);
    assert!(!scratch.read("hurried/report.html").contains(VIEWER));

    std::fs::create_dir_all(scratch.path("blocked/report.html/inside")).unwrap();
    let blocked = scratch.ssd(&format!("train --out blocked --set run.steps=2 {TINY}")).exits(0);
    assert!(blocked.says("no report was written"));
}

#[test]
fn a_files_page_has_the_scores_of_eval_and_survives_a_bad_record() {
    let scratch = Scratch::new();
    scratch.ssd("generate CCCCCO -n 2 -o true.sdf --device cpu").exits(0);
    scratch.ssd("generate CCCCCO -n 4 --seed 1 -o made.sdf --device cpu").exits(0);
    let scores = scratch.ssd("eval --generated made.sdf --reference true.sdf --json").exits(0).json();
    scratch.ssd("report made.sdf --reference true.sdf -o page.html").exits(0);
    let cell = format!("<td>{:.3}</td>", scores["mat_p"]["mean"].as_f64().unwrap());
    assert!(scratch.read("page.html").contains(&cell));

    scratch.write("torn.sdf", format!("torn\n\n\nno counts\nM  END\n$$$$\n{}", scratch.read("made.sdf")));
    assert!(scratch.ssd("report torn.sdf -o page.html").exits(1).says("record 1"));
    assert!(scratch.read("page.html").contains("<td>CCCCCO</td><td>18</td><td>6</td><td>4</td>"));
}

#[test]
fn a_picture_has_every_atom_in_each_frame() {
    let scratch = Scratch::new();
    scratch.ssd("report --smiles OCCO --steps 8 -o path.svg --device cpu").exits(0);
    let picture = scratch.read("path.svg");
    assert_eq!(picture.matches("fill=\"#e5484d\"").count(), 2 * 5, "two oxygens in five frames");
    assert!(picture.contains(">step 0<") && picture.contains(">step 8<"));
}

#[test]
fn misuse_is_named_and_destroys_nothing() {
    let scratch = Scratch::new();
    scratch.write("in.sdf", "kept");
    assert!(scratch.ssd("report -o in.sdf").exits(2).says("must end in .html or .svg"));
    assert!(scratch.ssd("report in.sdf -o path.svg").exits(2).says("only a model can be sampled"));
    assert!(scratch.ssd("report -o path.svg --device cpu").exits(2).says("--smiles"));
    assert!(scratch.ssd("report absent.sdf -o page.html").exits(1).says("absent.sdf"));
    assert_eq!(scratch.read("in.sdf"), "kept");
    assert!(!scratch.path("page.html").exists() && !scratch.path("path.svg").exists());
}
