//! Training settings, as a TOML file and as `--set` options, one to a line.
#![no_main]

use ssd_training::Recipe;

libfuzzer_sys::fuzz_target!(init: ssd_fuzz::start(), |bytes: &[u8]| {
    let options = || String::from_utf8_lossy(bytes).lines().try_fold(Recipe::default(), Recipe::set);
    let recipe = Recipe::from_file(&ssd_fuzz::file("input.toml", bytes)).or_else(|_| options());
    if let Ok(config) = recipe.and_then(|recipe| recipe.config()) {
        // A run keeps its settings in this form, so they must come back the same.
        let saved = ssd_fuzz::file("saved.toml", config.to_toml().as_bytes());
        assert_eq!(Recipe::from_file(&saved).and_then(|recipe| recipe.config()).unwrap(), config);
    }
});
