//! The rules of docs/architecture.md on which crate may use which.

use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

/// The direct dependencies of each crate in the workspace, less those of its tests.
fn dependencies() -> BTreeMap<String, Vec<String>> {
    let output = Command::new(env!("CARGO")).args(["metadata", "--no-deps", "--format-version=1"]).output();
    let metadata: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    let name = |entry: &Value| entry["name"].as_str().unwrap().to_owned();
    let of = |package: &Value| {
        let used = package["dependencies"].as_array().unwrap().iter().filter(|entry| entry["kind"].is_null());
        (name(package), used.map(name).collect())
    };
    metadata["packages"].as_array().unwrap().iter().map(of).collect()
}

/// All that `name` uses, directly or through our other crates.
fn reach<'a>(name: &str, all: &'a BTreeMap<String, Vec<String>>) -> BTreeSet<&'a str> {
    let direct = all.get(name).into_iter().flatten();
    direct.flat_map(|used| reach(used, all).into_iter().chain([used.as_str()])).collect()
}

#[test]
fn each_crate_knows_only_what_it_may() {
    let all = dependencies();
    assert!(reach("ssd-cli", &all).contains("burn"));
    for light in ["ssd-geometry", "ssd-chemistry", "ssd-datasets", "ssd-metrics", "ssd-report", "xtask"] {
        assert!(all.contains_key(light) && !reach(light, &all).contains("burn"), "{light}");
    }
    assert!(!reach("ssd-dynamics", &all).contains("ssd-chemistry"));
    let names_toolkit = all.iter().filter(|(_, used)| used.contains(&"cosmolkit".into()));
    assert!(names_toolkit.map(|(name, _)| name).eq(["ssd-chemistry"]));
}
