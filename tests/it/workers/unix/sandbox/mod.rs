//! What a job can reach. Every file, socket and process that one tries is the test's own.

mod grants;
mod logins;
mod policy;
mod reviews;
mod unavailable;

use super::*;

impl Site {
    /// A worker whose jobs do what follows `Run: `, with these variables beside the usual ones.
    fn obedient_with(&self, flags: &str, variables: &[(&str, &str)]) -> Running {
        self.script(OBEY);
        let mut command = self.command("helper", &format!("{flags} --backend command -- ./program"));
        self.spawn(command.envs(variables.iter().copied()))
    }

    /// What a script prints in a write job, on stdout and stderr.
    async fn printed(&self, script: &str) -> String {
        let task = self.run(&format!("{{ {script}; }} 2>&1"), &[]).await;
        assert_eq!(task["status"], "completed", "{task}");
        task.text("result").trim_end_matches("Done").trim().into()
    }
}
