//! Links the library in the folder that `PINNA_LIB_DIR` names, or else the system's.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// `cargo run` and `cargo test` find a shared library by themselves only if it is inside the target folder.
fn copy_libraries(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        if ["libpinna.", "pinna.lib", "libsndfile."].iter().any(|start| name.to_string_lossy().starts_with(start)) {
            println!("cargo::rerun-if-changed={}", from.join(&name).display());
            fs::copy(from.join(&name), to.join(&name))?;
        }
    }
    Ok(())
}

fn main() {
    println!("cargo::rerun-if-env-changed=PINNA_LIB_DIR");
    println!("cargo::rustc-link-lib=dylib=pinna");
    let Some(folder) = env::var_os("PINNA_LIB_DIR").map(PathBuf::from) else { return };
    let copies = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let mut folders = vec![folder.clone()];
    if env::var_os("CARGO_CFG_WINDOWS").is_some() {
        folders.push(folder.join("../bin"));
    }
    for folder in folders {
        if let Err(error) = copy_libraries(&folder, &copies) {
            println!("cargo::error=PINNA_LIB_DIR must be an absolute path, and {} fails: {error}", folder.display());
        }
    }
    println!("cargo::rustc-link-search=native={}", copies.display());
}
