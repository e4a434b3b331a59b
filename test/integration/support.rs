//! What the integration tests share.

use std::env;
use std::path::{Path, PathBuf};

/// Finds a program or a file that the repository does not hold. If it is missing, the test is to
/// be skipped, but where `CI` is set it fails.
fn require(what: &str, found: Option<PathBuf>) -> Option<PathBuf> {
    if found.is_none() {
        assert!(env::var_os("CI").is_none(), "{what} is missing");
        eprintln!("skipped: {what} is missing");
    }
    found
}

/// The first of `names` that is on `PATH`.
pub fn outside_tool(names: &[&str]) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let find = |name| {
        env::split_paths(&path)
            .map(|it| it.join(name))
            .find(|it| it.is_file())
    };
    require(names[0], names.iter().find_map(find))
}

/// A file or folder of the public test data, in `../shared` or the folder that `GBE_SHARED` names.
pub fn shared_data(name: &str) -> Option<PathBuf> {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared");
    let path = env::var_os("GBE_SHARED")
        .map_or_else(beside, PathBuf::from)
        .join(name);
    require(name, path.exists().then_some(path))
}

/// How many inputs a seeded test tries: `GBE_FUZZ_ITERATIONS`, or else `default`.
pub fn iterations(default: u64) -> u64 {
    env::var("GBE_FUZZ_ITERATIONS").map_or(default, |it| it.parse().expect("a number"))
}
