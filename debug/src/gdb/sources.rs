//! Puts the sources that a program was given as strings into files, since gdb reads no others.

use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::{env, fs, io};

use ferrocl_ir::Module;
use tempfile::TempDir;

/// Names the folder for these files, in place of the system's temporary one.
pub const SOURCES_VARIABLE: &str = "FERROCL_DEBUG_SOURCES";

/// Longer names are cut, to stay within what file systems allow.
const MOST_NAME_CHARACTERS: usize = 60;

/// The files, for as long as this lives.
pub struct Sources {
    pub folder: TempDir,
    /// One for each of the module's files. Those in the folder are relative to it.
    pub paths: Vec<PathBuf>,
}

impl Sources {
    /// The program's own source becomes `KERNEL/source.cl`, after its first kernel. gdb takes any tail of a path.
    pub fn new(module: &Module) -> io::Result<Sources> {
        let parent = env::var_os(SOURCES_VARIABLE).map_or_else(env::temp_dir, PathBuf::from);
        // The program never meant its sources to be on disk for other users to read.
        let private = fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("ferrocl-").permissions(private).tempdir_in(parent)?;
        let kernel = shorten(module.kernels.first().map_or("program", |kernel| &kernel.name));
        let mut paths = Vec::new();
        for (number, file) in module.files.iter().enumerate() {
            let on_disk = path::absolute(file.name.replace('\0', "")).ok();
            paths.push(match (&file.text, on_disk) {
                (None, Some(path)) => path,
                (text, _) => {
                    // Linked units and headers may share a name.
                    let name = file_name(&file.name);
                    let is_taken = paths.contains(&Path::new(&kernel).join(&name));
                    let own = if is_taken { format!("{kernel}-{number}") } else { kernel.clone() };
                    let path = Path::new(&own).join(name);
                    fs::create_dir_all(folder.path().join(own))?;
                    fs::write(folder.path().join(&path), text.as_deref().unwrap_or_default())?;
                    path
                }
            });
        }
        Ok(Sources { folder, paths })
    }
}

fn shorten(name: &str) -> String {
    name.chars().take(MOST_NAME_CHARACTERS).collect()
}

/// `<source>` becomes `source.cl`, and `lib/util.h` becomes `util.h`.
fn file_name(name: &str) -> String {
    let last = Path::new(name).file_name().unwrap_or_default().to_string_lossy();
    match last.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')) {
        Some(inner) => shorten(inner) + ".cl",
        None if last.is_empty() => "source.cl".into(),
        None => shorten(&last),
    }
    .replace('\0', "_")
}
