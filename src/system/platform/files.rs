//! Private files. On Windows, files take the access rules of their folder, and the user's profile is private already.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, Write},
    path::{Path, PathBuf},
};

use etcetera::BaseStrategy;

fn data_folder() -> Option<PathBuf> {
    Some(etcetera::base_strategy::choose_native_strategy().ok()?.data_dir())
}

/// Windows's desktop apps get a private copy of the data folder, so there we keep to the user's profile.
fn own_folder(name: &str) -> Option<PathBuf> {
    Some(if cfg!(windows) { std::env::home_dir()?.join(format!(".{name}")) } else { data_folder()?.join(name) })
}

/// A home that exists wins, also one that the first release made in the data folder, or in an app's copy of it.
pub fn default_home() -> Option<PathBuf> {
    let usual = own_folder(crate::NAME)?;
    let mut places = vec![usual.clone(), data_folder()?.join(crate::NAME)];
    if let Some(local) = std::env::var_os("LOCALAPPDATA").filter(|_| cfg!(windows)) {
        let apps = fs::read_dir(Path::new(&local).join("Packages")).into_iter().flatten().flatten();
        places.extend(apps.map(|app| app.path().join("LocalCache").join("Roaming").join(crate::NAME)));
    }
    Some(places.into_iter().find(|place| place.join(".env").exists()).unwrap_or(usual))
}

fn beside_default_home(purpose: &str) -> PathBuf {
    let name = format!("{}-{purpose}", crate::NAME);
    own_folder(&name).unwrap_or_else(|| std::env::temp_dir().join(name))
}

pub fn checkouts_folder() -> PathBuf {
    beside_default_home("checkouts")
}

/// For what sandboxed jobs keep from run to run: their caches, and their agents' sessions.
pub fn sandboxes_folder() -> PathBuf {
    beside_default_home("sandboxes")
}

/// A folder that already holds more than a `.env` keeps its permissions, since it may have other uses.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)?;
    #[cfg(unix)]
    if fs::read_dir(path)?.all(|file| file.is_ok_and(|file| file.file_name() == ".env")) {
        use std::os::unix::fs::PermissionsExt;
        fs::set_permissions(path, fs::Permissions::from_mode(fs::metadata(path)?.permissions().mode() & 0o700))?;
    }
    Ok(())
}

pub fn private_file() -> OpenOptions {
    let mut options = File::options();
    options.read(true).write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Leaves an existing file untouched: closing a handle to a SQLite file would drop this process's locks on it.
pub fn create_private_file(path: &Path) -> io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    fs::create_dir_all(folder_of(path))?;
    private_file().create(true).open(path).map(drop)
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Readers see the old content or the new, also after a crash. The file is private.
pub fn replace_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = &dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let mut file = tempfile::NamedTempFile::new_in(folder_of(path))?;
    file.write_all(content)?;
    put_in_place(file, path)
}

/// Moves a finished file to `path`, in the same folder, and waits until both are on disk.
pub fn put_in_place(file: tempfile::NamedTempFile, path: &Path) -> io::Result<()> {
    file.as_file().sync_all()?;
    rename(file.into_temp_path(), path)?;
    #[cfg(unix)]
    File::open(folder_of(path))?.sync_all()?;
    Ok(())
}

/// A virus scanner holds a new file for a moment, and Windows then refuses to rename it.
fn rename(mut file: tempfile::TempPath, path: &Path) -> io::Result<()> {
    const SHARING_VIOLATION: i32 = 32;
    let is_held = |cause: &io::Error| {
        cause.kind() == io::ErrorKind::PermissionDenied || cause.raw_os_error() == Some(SHARING_VIOLATION)
    };
    for _ in 0..20 {
        match file.persist(path) {
            Err(refusal) if is_held(&refusal.error) => file = refusal.path,
            outcome => return Ok(outcome?),
        }
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    Ok(file.persist(path)?)
}

/// The command that closes `path` to other accounts, if it is open to them.
#[cfg(unix)]
pub fn how_to_make_private(path: &Path) -> Option<String> {
    use std::os::unix::fs::PermissionsExt;
    let mode = if path.is_dir() { 700 } else { 600 };
    let is_open = fs::metadata(path).ok()?.permissions().mode() & 0o077 != 0;
    is_open.then(|| format!("chmod {mode} {}", shell_words::quote(&path.to_string_lossy())))
}

#[cfg(windows)]
pub fn how_to_make_private(_: &Path) -> Option<String> {
    None
}

/// Locks a folder, leaving nothing in it, until the handle closes or the process dies. `None` if it is taken.
pub fn lock_folder(folder: &Path) -> io::Result<Option<File>> {
    #[cfg(unix)]
    let handle = File::open(folder)?;
    #[cfg(windows)]
    let handle = {
        let name = format!("{}-{}.lock", crate::NAME, crate::domain::access::token::sha256(&folder.to_string_lossy()));
        private_file().create(true).open(std::env::temp_dir().join(name))?
    };
    match handle.try_lock() {
        Ok(()) => Ok(Some(handle)),
        Err(fs::TryLockError::WouldBlock) => Ok(None),
        Err(fs::TryLockError::Error(cause)) => Err(cause),
    }
}

pub fn is_executable(file: &fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::PermissionsExt::mode(&file.permissions()) & 0o100 != 0;
    #[cfg(windows)]
    file.is_file()
}

/// A path from a program's output. Only on Unix can it be other than UTF-8.
pub fn path_from(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(windows)]
    String::from_utf8_lossy(bytes).into_owned().into()
}
