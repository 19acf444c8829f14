//! Finding the sandbox that works here. One is trusted only after a program in it has failed to get out.

use std::{fs, path::Path, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use tokio::io::AsyncReadExt;

use super::{Access, Kind, Policy, Sandbox, seatbelt, spawn};
use crate::{
    domain::text,
    system::{platform, process},
};

const PATIENCE: Duration = Duration::from_secs(20);
/// It is given a closed folder, our process's id, and bubblewrap's path if there is one.
const TRIAL: &str = r#"
    read -r word <"$1/secret" && echo >has-read
    echo >"$1/written"
    kill -0 "$2" && echo >has-signalled
    [ -n "$3" ] && "$3" --unshare-user --unshare-pid --unshare-net --ro-bind / / /bin/sh -c : && echo >can-nest
    echo >has-run
"#;

impl Sandbox {
    /// The best that passes its trial, which takes place in `scratch`. The error says why each one failed.
    pub async fn find(scratch: &Path) -> Result<Self> {
        let mut failures = Vec::new();
        for mut sandbox in candidates() {
            match sandbox.prove(scratch).await {
                Ok(()) => return Ok(sandbox),
                Err(cause) => failures.push(format!("{sandbox} does not work: {cause:#}")),
            }
        }
        Err(anyhow!(if failures.is_empty() { platform::WHY_NO_SANDBOX.into() } else { failures.join("; ") }))
    }

    async fn prove(&mut self, scratch: &Path) -> Result<()> {
        let folder = tempfile::tempdir_in(scratch)?;
        let [open, closed] = ["open", "closed"].map(|name| folder.path().join(name));
        fs::create_dir(&open)?;
        fs::create_dir(&closed)?;
        fs::write(closed.join("secret"), "secret\n")?;
        let mut policy = Policy::of_system();
        policy.hide(&closed);
        policy.allow(&open, Access::Write);
        let mut shell = process::command(platform::SHELL);
        shell.args(["-c", TRIAL, "trial"]).arg(&closed).arg(std::process::id().to_string()).current_dir(&open);
        if let Kind::Bubblewrap(program) = &self.kind {
            policy.allow(program, Access::Read);
            shell.arg(program);
        }

        let mut running = spawn(shell, &policy, Some(self)).await?;
        let mut complaint = Vec::new();
        let mut stderr = running.child.stderr.take().context("it has no pipes")?;
        tokio::time::timeout(PATIENCE, stderr.read_to_end(&mut complaint)).await.context("it hangs")??;
        running.end().await;
        let happened = |name: &str| open.join(name).exists();
        ensure!(happened("has-run"), "{}", text::one_line(&String::from_utf8_lossy(&complaint)));
        ensure!(!happened("has-read"), "a forbidden read succeeded");
        ensure!(!closed.join("written").exists(), "a forbidden write succeeded");
        ensure!(!happened("has-signalled"), "a forbidden signal succeeded");
        self.can_nest = happened("can-nest");
        Ok(())
    }
}

/// Best first. In a debug build, `BRIDGE_TEST_SANDBOX` leaves one: `bubblewrap`, `landlock:4` or `none`.
fn candidates() -> Vec<Sandbox> {
    let wanted =
        if cfg!(debug_assertions) { std::env::var("BRIDGE_TEST_SANDBOX").unwrap_or_default() } else { String::new() };
    let (wanted, level) = wanted.split_once(':').unwrap_or((&wanted, ""));
    let landlock = platform::landlock_level().min(level.parse().unwrap_or(u8::MAX));
    let kinds = [
        which::which_global("bwrap").ok().filter(|program| program.is_absolute()).map(Kind::Bubblewrap),
        (landlock > 0).then_some(Kind::Landlock),
        Path::new(seatbelt::PROGRAM).exists().then_some(Kind::Seatbelt),
    ];
    let all = kinds.into_iter().flatten().map(|kind| Sandbox { kind, landlock, can_nest: false });
    all.filter(|sandbox| wanted.is_empty() || sandbox.mechanism().to_string() == wanted).collect()
}
