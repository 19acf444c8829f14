//! Hermes Agent, through `hermes chat -Q`. Its `-z` would skip approvals, and exits 0 on a refused key.

use std::fs;

use super::{Fault, Program, Request, program};
use crate::{
    domain::{job::is_plain_word, text},
    platform,
};

pub struct Hermes {
    pub program: Program,
    pub provider: Option<String>,
}

/// Such as `20260131_084855_27d665`.
pub fn is_session_id(id: &str) -> bool {
    is_plain_word(id)
        && id.len() <= 64
        && id.split_once('_').is_some_and(|(day, _)| day.len() == 8 && day.parse::<u32>().is_ok())
}

impl Hermes {
    pub async fn ask(&self, request: &Request<'_>) -> Result<String, Fault> {
        let mut prompt = request.transcript().replace('\0', "");
        if prompt.len() > platform::LONGEST_ARGUMENT {
            let file = request.scratch.join("request.md");
            fs::write(&file, prompt)?;
            prompt =
                format!("Your request is too long for a message. Read all of {}, and do what it says.", file.display());
        }
        let mut command = self.program.command()?;
        command.args(["chat", "-Q"]).arg(format!("--query={prompt}"));
        command.args(request.model.iter().flat_map(|model| ["-m", model]));
        command.args(self.provider.iter().flat_map(|provider| ["--provider", provider]));
        command
            .args(request.resume.iter().flat_map(|id| ["--resume", id, "--no-restore-cwd"]))
            .args(&self.program.arguments);

        let mut stdout = Vec::new();
        let exit = program::run(&mut command, request, "", |chunk| program::keep_head(&mut stdout, chunk)).await?;
        // A resumed session may come back under a new id.
        let session = exit.stderr.lines().rev().find_map(|line| line.trim().strip_prefix("session_id:")).map(str::trim);
        session.filter(|id| is_session_id(id)).inspect(|id| (request.on_thread)(id));
        let answer = program::printed_answer(&stdout)?;
        // An API's error comes on stdout.
        exit.check(text::head(&answer, 2_000))?;
        Ok(answer)
    }
}
