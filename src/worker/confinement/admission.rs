//! Letting the agent into a sandbox that was made for builds. That comes after `--prepare`, which gets no login.

use std::{ffi::OsString, path::PathBuf};

use anyhow::Result;

use super::{Confinement, Vendor, agent_folder::AgentFolder, toolchains};
use crate::{
    config::grants,
    domain::jobs::run::ErrorType,
    system::{platform, sandbox::Access},
    worker::backends::{Backend, Fault, Program},
};

impl Confinement {
    /// Adds what the agent needs and builds do not: its program, its keys, its settings and its login.
    pub fn admit(&mut self, backend: &Backend) -> Result<(), Fault> {
        let Some(program) = backend.program() else { return Ok(()) };
        self.show_program(program);
        self.vendor = backend.vendor();
        let admitted = self.vendor.map_or(Ok(()), |vendor| self.sign_in(vendor, &backend.given_arguments()));
        admitted.map_err(|cause| Fault::new(ErrorType::BackendError, format!("The agent cannot be set up: {cause:#}.")))
    }

    /// The program, and the files that the owner named among its arguments.
    fn show_program(&mut self, program: &Program) {
        let named = program.arguments.iter().filter_map(|word| word.to_str()?.rsplit('=').next()).map(PathBuf::from);
        for file in program.locate().into_iter().chain(named).filter(|path| path.is_absolute() && path.exists()) {
            for path in toolchains::for_program(&file) {
                let is_the_rooms = grants::lies_in(&path, &self.room_home) && (path.is_dir() || path.ends_with(".env"));
                if !is_the_rooms && !grants::lies_in(&self.home.owners, &path) {
                    self.show(&path);
                }
            }
        }
    }

    fn sign_in(&mut self, vendor: Vendor, arguments: &[OsString]) -> Result<()> {
        let top = vendor.folder(&self.home.owners, &self.variables);
        let profile = vendor.profile(&top, arguments);
        let owners = top.join(&profile);
        let own_variables = vendor.variables(&owners, arguments);
        self.give(|name| own_variables.is_match(name));
        let settings: Vec<(&str, OsString)> = match vendor {
            Vendor::Claude => vec![("CLAUDE_CODE_TMPDIR", self.temporary.clone().into())],
            Vendor::Gemini => vec![
                // It would otherwise obey the settings and hooks in the checkout.
                ("GEMINI_CLI_TRUST_WORKSPACE", "false".into()),
                // It would otherwise run commands on a pseudo-terminal, which Landlock refuses.
                ("GEMINI_PTY_INFO", "child_process".into()),
            ],
            Vendor::Codex | Vendor::Hermes => Vec::new(),
        };
        self.policy.environment.extend(settings.into_iter().map(|(name, value)| (name.into(), value)));
        if self.sandbox.is_none() {
            return Ok(());
        }

        let is_granted = dunce::canonicalize(&owners).is_ok_and(|real| self.policy.access(&real) == Access::Write);
        // No job may write in a folder above another's, where it could leave a link.
        let name = format!("{}{}", <&str>::from(vendor), if owners == top { "" } else { "-profiles" });
        let private = if is_granted { owners.clone() } else { self.lasting.join(name).join(profile) };
        // Its installation is the same for every profile.
        for name in vendor.layout().shared {
            self.show(&top.join(name));
        }
        let folder = AgentFolder { vendor, owners: &owners, private: &private, variables: &own_variables };
        if !is_granted {
            self.logins = folder.fill(&mut self.policy)?;
        }
        // Codex's own sandbox refuses to start beside such a link.
        if vendor != Vendor::Codex {
            platform::replace_with_link(&private, &self.home.folder.join(vendor.folder_name()))?;
        }
        let variable = vendor.layout().variable;
        let was_moved = self.policy.environment.remove(variable).is_some();
        match vendor {
            // These two store their sessions' full paths, which must be the same in the next run.
            Vendor::Codex | Vendor::Hermes => {
                drop(self.policy.environment.insert(variable.into(), private.clone().into()))
            }
            Vendor::Claude => {
                let account = if was_moved { &owners } else { &self.home.owners }.join(".claude.json");
                folder.provide(&account, &self.home.folder.join(".claude.json"), &self.policy)?;
            }
            Vendor::Gemini => {}
        }
        Ok(())
    }
}
