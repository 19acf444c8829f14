//! Taking an agent's settings out of a checkout while the agent starts, for an agent that cannot be told to ignore them.
//!
//! They wait in the private folder with a note of their place, so they are put back even after the worker's death.

use std::{fs, io, path::Path};

use super::{Checkout, private_folder};
use crate::{config::grants::lies_in, system::platform};

impl Checkout {
    /// Sets aside the entries of this name in `folder`, and in each folder of the checkout above it.
    pub fn set_aside(&self, name: &str, folder: &Path) -> io::Result<()> {
        let folders = folder.ancestors().take_while(|above| lies_in(above, &self.record.folder));
        for (depth, entry) in folders.map(|folder| folder.join(name)).enumerate() {
            if entry.symlink_metadata().is_ok() {
                let aside = private_folder(&self.record.folder).join("aside").join(depth.to_string());
                fs::create_dir_all(&aside)?;
                fs::write(aside.join("place"), entry.as_os_str().as_encoded_bytes())?;
                fs::rename(entry, aside.join("entry"))?;
            }
        }
        Ok(())
    }

    pub fn put_back(&self) -> io::Result<()> {
        for aside in platform::entries_of(&private_folder(&self.record.folder).join("aside")) {
            if aside.join("entry").symlink_metadata().is_ok() {
                let place = platform::path_from(&fs::read(aside.join("place"))?);
                if lies_in(platform::folder_of(&place), &self.record.folder) {
                    fs::rename(aside.join("entry"), place)?;
                }
            }
        }
        Ok(())
    }
}
