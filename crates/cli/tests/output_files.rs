//! Outputs are complete, partial or untouched, and never look complete when they are not.

mod program;

use program::Scratch;
use std::io::Write;
use std::process::{Child, Stdio};

fn list_files(scratch: &Scratch) -> Vec<String> {
    let entries = scratch.path("").read_dir().unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn read_bytes(scratch: &Scratch, name: &str) -> Vec<u8> {
    std::fs::read(scratch.path(name)).unwrap()
}

#[test]
fn an_existing_output_survives_a_run_that_writes_nothing() {
    let scratch = Scratch::new();
    scratch.write("o.sdf", "previous");
    scratch.write("empty.smi", "\n");
    scratch.write("bad.sdf", "not a record\n$$$$\n");
    for command in ["generate C(C", "generate empty.smi --failed failed.smi", "refine bad.sdf"] {
        scratch.ssd(&format!("{command} -o o.sdf")).exits(1);
        assert_eq!(scratch.read("o.sdf"), "previous");
        assert_eq!(list_files(&scratch), ["bad.sdf", "empty.smi", "o.sdf"]);
    }
    scratch.ssd("generate O -n 1 -o o.sdf").exits(0);
    assert!(scratch.read("o.sdf").ends_with("$$$$\n"));
}

#[test]
fn an_unsupported_extension_is_a_usage_error() {
    let scratch = Scratch::new();
    for name in ["x.pdb", "x.mol2", "x.sdf.bz2", "x.smi", "x.pdb.gz", "x.sdf.xz --format sdf"] {
        for command in ["generate O", "sample --model run", "refine in.sdf"] {
            assert!(
                scratch.ssd(&format!("{command} -o {name}")).exits(2).says("SDF (.sdf, .sd, .mol) and XYZ")
            );
        }
    }
    for command in [
        "generate O --failed x.sdf",
        "generate O --failed x.smi.bz2",
        "eval --trajectories x.pdb",
        "data prepare a -o x.sdf",
    ] {
        assert!(scratch.ssd(command).exits(2).says("cannot write x."), "{command}");
    }
    assert_eq!(list_files(&scratch), [""; 0]);
    scratch.ssd("generate O -n 1 -o x.out --format xyz").exits(0);
    assert!(scratch.read("x.out").starts_with("3\n"));
}

#[test]
fn failed_inputs_keep_their_bytes() {
    let scratch = Scratch::new();
    let table = b"smiles,\xb5g\nC(C,caf\xe9\nC.C,\xff\n";
    scratch.write("in.csv", table);
    scratch.ssd("generate in.csv --failed failed.csv").exits(1);
    assert_eq!(read_bytes(&scratch, "failed.csv"), table);
}

/// With these options a group has two inputs, so the command writes while its input is still open.
const STREAMING: &str = "generate - -n 256 --candidates 1 --prune 1 --threads 1 --device cpu";

fn build_list() -> String {
    (0..24).map(|index| format!("{} m{index}\n", ["O", "C(C", "N"][index % 3])).collect()
}

fn wait_until(child: &mut Child, is_ready: impl Fn() -> bool) {
    while !is_ready() {
        assert_eq!(child.try_wait().unwrap(), None, "the command ended early");
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
}

/// Starts a command on the first 22 lines of the list, and returns when it has saved some progress.
fn start_streaming(scratch: &Scratch, outputs: &str) -> Child {
    let mut command = scratch.command(&format!("{STREAMING} {outputs}"));
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let lines: String = build_list().split_inclusive('\n').take(22).collect();
    child.stdin.as_ref().unwrap().write_all(lines.as_bytes()).unwrap();
    let has_progress = |name: &String| name.ends_with(".progress") && !read_bytes(scratch, name).is_empty();
    wait_until(&mut child, || list_files(scratch).iter().any(has_progress));
    child
}

#[test]
fn a_second_run_on_one_output_is_refused() {
    let scratch = Scratch::new();
    let mut child = start_streaming(&scratch, "-o o.sdf --failed f.smi");
    for outputs in ["-o o.sdf", "-o o.sdf --resume", "-o other.sdf --failed f.smi"] {
        assert!(scratch.ssd(&format!("generate C {outputs}")).exits(1).says("another process is writing"));
    }
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert_eq!(list_files(&scratch), ["f.smi", "o.sdf"]);
    assert_eq!(
        (scratch.read("o.sdf").matches("$$$$").count(), scratch.read("f.smi").lines().count()),
        (15, 7)
    );
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_a_partial_file_and_resuming_completes_it() {
    use std::os::unix::process::ExitStatusExt;
    let reference = Scratch::new();
    let (outputs, from_file) = ("-o o.sdf.gz --failed f.smi", STREAMING.replace(" - ", " in.smi "));
    reference.write("in.smi", build_list());
    reference.ssd(&format!("{from_file} {outputs}")).exits(1);
    for (signal, number) in [("INT", 2), ("TERM", 15), ("KILL", 9)] {
        let scratch = Scratch::new();
        let mut child = start_streaming(&scratch, outputs);
        let _open_input = child.stdin.take();
        std::process::Command::new("sh")
            .args(["-c", &format!("kill -{signal} {}", child.id())])
            .status()
            .unwrap();
        let status = child.wait().unwrap();
        assert!(status.code() == Some(128 + number) || status.signal() == Some(9), "{signal}: {status}");
        assert_eq!(list_files(&scratch), ["f.smi.partial", "o.sdf.gz.partial", "o.sdf.gz.partial.progress"]);

        // A killed process can leave a part of a record.
        scratch.write("o.sdf.gz.partial", [read_bytes(&scratch, "o.sdf.gz.partial"), vec![0x1f; 9]].concat());
        let resume = format!("{from_file} {outputs} --resume");
        scratch.write("in.smi", format!("C new\n{}", build_list()));
        assert!(scratch.ssd(&resume).exits(2).says("changed"));
        scratch.write("in.smi", build_list());
        assert!(scratch.ssd(&format!("{resume} --seed 1")).exits(2).says("`--seed` was 0 and is now 1"));
        let ran = scratch.ssd(&resume).exits(1);
        assert!(ran.says("resuming after") && ran.says("of 16 molecules; 8 failed"), "{}", ran.stderr);
        assert_eq!(list_files(&scratch), ["f.smi", "in.smi", "o.sdf.gz"]);
        for name in ["o.sdf.gz", "f.smi"] {
            assert_eq!(read_bytes(&scratch, name), read_bytes(&reference, name), "{signal}: {name}");
        }
    }
}

#[cfg(unix)]
#[test]
fn a_write_error_leaves_whole_records_under_the_partial_name() {
    let scratch = Scratch::new();
    scratch.write("in.smi", "CCO\n".repeat(12));
    scratch
        .ssd("train ssd-flow --out run --max-time 0s --set network.width=32 --set network.layers=1")
        .exits(0);
    for command in
        ["generate in.smi -n 1 --device cpu", "sample --model run -n 12 --atoms 9 --steps 2 --device cpu"]
    {
        let expected = scratch.ssd(command).exits(0).stdout;
        scratch.write("o.sdf", "previous");
        // A limit on the size of a file fails a write as a full disk does.
        let ran =
            scratch.run_with_limits("trap '' XFSZ; ulimit -f 8", &format!("{command} -o o.sdf")).exits(3);
        let partial = scratch.read("o.sdf.partial");
        assert!(ran.says("`--resume`") && partial.ends_with("$$$$\n") && expected.starts_with(&partial));
        assert_eq!(scratch.read("o.sdf"), "previous");
        assert!(scratch.ssd(&format!("{command} -o o.sdf --resume")).exits(0).says("resuming after"));
        assert_eq!(scratch.read("o.sdf"), expected);
    }
}

#[test]
fn resuming_starts_again_from_a_damaged_partial_file() {
    let scratch = Scratch::new();
    let mut child = start_streaming(&scratch, "-o o.sdf");
    let _open_input = child.stdin.take();
    child.kill().and_then(|()| child.wait()).unwrap();
    scratch.write("o.sdf.partial", scratch.read("o.sdf.partial").replace("m0", "mX"));
    scratch.write("in.smi", build_list());
    let command = STREAMING.replace(" - ", " in.smi ");
    assert!(scratch.ssd(&format!("{command} -o o.sdf --resume")).exits(1).says("starts again"));
    assert_eq!(scratch.read("o.sdf"), scratch.ssd(&command).stdout);
}

#[cfg(unix)]
#[test]
fn a_link_or_a_device_is_written_through() {
    let scratch = Scratch::new();
    scratch.write("target.sdf", "previous");
    std::os::unix::fs::symlink("target.sdf", scratch.path("link.sdf")).unwrap();
    scratch.ssd("generate O -n 1 -o link.sdf").exits(0);
    assert!(scratch.path("link.sdf").is_symlink());
    assert_eq!(scratch.ssd("generate O -n 1 -o /dev/stdout").exits(0).stdout, scratch.read("target.sdf"));
}
