//! Folders that someone else writes in. Nothing here follows a link that stands where it looks.

use std::{
    fs,
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::folder_of;

/// None, if the folder cannot be read.
pub fn entries_of(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// The first `most` bytes of a plain file. It fails for a link, and does not wait on a pipe.
pub fn read_entry(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, nix::libc::O_NOFOLLOW | nix::libc::O_NONBLOCK);
    let mut bytes = Vec::new();
    options.read(true).open(path)?.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Puts a private file in place of whatever is there.
pub fn replace_entry(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder_of(path))?;
    file.write_all(content)?;
    if is_folder(path) {
        remove_folder(path)?;
    }
    Ok(file.persist(path).map(drop)?)
}

/// Puts a link to `target` in place of whatever is there.
pub fn replace_with_link(target: &Path, path: &Path) -> io::Result<()> {
    if fs::read_link(path).is_ok_and(|present| present == target) {
        return Ok(());
    }
    remove_path(path).and_then(|()| link(target, path))
}

pub fn link(target: &Path, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, path);
    #[cfg(windows)]
    if target.is_dir() {
        std::os::windows::fs::symlink_dir(target, path)
    } else {
        std::os::windows::fs::symlink_file(target, path)
    }
}

/// A real one, and not a link to one.
pub fn is_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|entry| entry.is_dir())
}

/// A file, or a folder with all in it.
pub fn remove_path(path: &Path) -> io::Result<()> {
    if path.exists() && !path.is_dir() { fs::remove_file(path) } else { remove_folder(path) }
}

/// Follows no link. A folder that is not there counts as removed.
pub fn remove_folder(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        // Build tools leave read-only folders.
        #[cfg(unix)]
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
            unlock_folders(folder)?;
            fs::remove_dir_all(folder)
        }
        removed => removed,
    }
}

/// Opens a folder, and every folder in it, to its owner. Gives them all.
pub fn unlock_folders(top: &Path) -> io::Result<Vec<PathBuf>> {
    let mut pending = vec![top.to_owned()];
    let mut unlocked = Vec::new();
    while let Some(folder) = pending.pop() {
        #[cfg(unix)]
        fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                pending.push(entry.path());
            }
        }
        unlocked.push(folder);
    }
    Ok(unlocked)
}

/// Removes what has been made or written at or below `path` since `time`. It follows no link.
pub fn remove_newer(path: &Path, time: SystemTime) -> io::Result<()> {
    let mut pending = vec![path.to_owned()];
    while let Some(path) = pending.pop() {
        let Ok(entry) = fs::symlink_metadata(&path) else { continue };
        // Unpacking an archive gives new files old times of change.
        if entry.created().is_ok_and(|made| made >= time) || (!entry.is_dir() && entry.modified()? >= time) {
            if entry.is_dir() { remove_folder(&path) } else { fs::remove_file(&path) }?;
        } else if entry.is_dir() {
            pending.extend(entries_of(&path));
        }
    }
    Ok(())
}
