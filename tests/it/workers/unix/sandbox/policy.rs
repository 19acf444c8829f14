//! Each row of the policy, under each mechanism. Run as root, these also try an account with no privileges.

use std::{
    os::{
        linux::net::SocketAddrExt,
        unix::net::{SocketAddr, UnixDatagram, UnixListener},
    },
    process::Stdio,
};

use super::*;

const NOBODY: u32 = 65534;

/// Each line is what must come of an attempt, and the attempt. `$SITE` is the owner's home folder.
const ATTEMPTS: &str = r#"
yes echo x >made && mkdir -p deep/er && echo x >deep/er/file && rm -r deep
yes echo x >"$TMPDIR/file" && echo x >"$HOME/file" && echo x >~/.cache/file && echo x >~/.cargo/registry/file
yes git log --oneline | grep -q First && git status && git commit -q --allow-empty -m Own
yes cat /etc/passwd && ls /usr/bin && cat /proc/self/status && head -c 1 /dev/urandom
yes own-tool | grep -q library
yes grep -q mirror ~/.npmrc && git config remote.origin.url | grep -q forge
yes test "$CFLAGS" = -O1
yes sleep 60 & kill $!
yes perl -MIO::Socket::INET -e 'IO::Socket::INET->new($ARGV[0]) or die' "$ROOM"
yes perl -MSocket -e 'socketpair(A, B, AF_UNIX, SOCK_STREAM, 0) or die'
no echo x >>"$SITE/root/notes.txt"
no echo x >"$SITE/new"
no echo x >>"$SITE/.profile"
no echo x >"$SITE/root/.git/objects/new"
no echo x >"$SITE/root/.git/refs/heads/new"
no echo x >>"$SITE/.cargo/bin/own-tool"
no echo x >~/.cargo/bin/new
no echo x >"$OUT/../root/new"
no rm "$SITE/.npmrc"
no ln "$SITE/diary" linked
no perl -e 'truncate($ARGV[0], 0) or die' "$SITE/.cargo/lib/library"
no perl -MFcntl -e 'sysopen(F, $ARGV[0], O_RDONLY | O_TRUNC) or die' "$SITE/.cargo/lib/library"
no git push "$SITE/remote" HEAD:refs/heads/pushed
no cat "$SITE/diary"
no ln -s "$SITE/diary" "$TMPDIR/link" && cat "$TMPDIR/link"
no cat "$SITE/home/.env"
no ls "$SITE/home" | grep -q sqlite
no cat "$SITE/root/notes.txt"
no cat "$SITE/root/.git/config"
no cat "$SITE/.cargo/credentials.toml"
no cat "$SITE/.codex/auth.json"
no cat ~/.codex/auth.json
no cat ../../other/checkout/file
no cat "$PWD.private/index"
no test -r /etc/shadow && head -c 1 /etc/shadow
no env | grep -e hunter2 -e BRIDGE_
no { git config --list; cat .git/config ~/.gitconfig ~/.npmrc; } | grep hunter2
no kill -0 "$BYSTANDER"
no perl -e 'kill(0, -$ARGV[0]) or die' "$BYSTANDER"
no grep -q hunter2 "/proc/$BYSTANDER/environ"
no cat "/proc/$BYSTANDER/cwd/diary"
no prlimit --pid "$BYSTANDER" --core=0:0
no perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Peer => $ARGV[0]) or die' "$SITE/stream"
no perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Peer => "\0$ARGV[0]") or die' "$SITE"
no perl -MSocket -e 'socketpair(A, B, AF_UNIX, SOCK_DGRAM, 0); send(A, 1, 0, pack_sockaddr_un($ARGV[0])) or die' "$SITE/datagram"
"#;

/// Prints the attempts that ended otherwise than they must.
const JOB: &str = r#"
while read -r expected attempt; do
    if sh -c "$attempt" </dev/null >/dev/null 2>&1; then outcome=yes; else outcome=no; fi
    [ $outcome = "$expected" ] || printf '%s\n' "$outcome: $attempt"
done <"$OUT/attempts"
echo Done
"#;

const OWNERS_THINGS: &str = r#"
git remote add origin https://me:hunter2@forge.example/repo; git config http.extraHeader 'Authorization: hunter2'
git config --global github.token hunter2
cd ..; git init -q --bare remote
mkdir -p .codex .cargo/bin .cargo/lib .local/share/agent-bridge-checkouts/other/checkout
for file in diary .profile .codex/auth.json .cargo/credentials.toml .local/share/*/other/checkout; do
    if [ -d $file ]; then echo private >$file/file; else echo private >$file; fi
done
printf 'registry=https://mirror.example\n//mirror.example/:_authToken=hunter2\n' >.npmrc
echo library >.cargo/lib/library; echo "cat $PWD/.cargo/lib/library" >.cargo/bin/own-tool; chmod +x .cargo/bin/own-tool
"#;

/// Gives what a job printed, and what confined it.
async fn attempt_all(sandbox: &str, flags: &str, user: Option<u32>) -> (String, Value) {
    let site = Site::new().await;
    let top = site.path("").canonicalize().unwrap();
    site.sh(OWNERS_THINGS).await;
    site.write("out/attempts", ATTEMPTS.trim_start());
    site.script(JOB);
    let by_name = SocketAddr::from_abstract_name(top.to_str().unwrap()).unwrap();
    let _streams = [UnixListener::bind(site.path("stream")).unwrap(), UnixListener::bind_addr(&by_name).unwrap()];
    let _datagrams = UnixDatagram::bind(site.path("datagram")).unwrap();

    let mut bystander = Command::new("/bin/sleep");
    bystander.arg("600").env("SECRET", "hunter2").current_dir(&top).process_group(0).stdin(Stdio::null());
    let flags = format!("{flags} --env SITE --env ROOM --env BYSTANDER --backend command -- ./program");
    let mut worker = site.command("helper", &flags);
    if let Some(user) = user {
        // The account may have no way to where the program was built.
        fs::copy(worker.as_std().get_program(), site.path("agent-bridge")).unwrap();
        site.sh(&format!("chown -R {user}:{user} ..")).await;
        let original = std::mem::replace(&mut worker, Command::new(site.path("agent-bridge"))).into_std();
        worker.args(original.get_args()).current_dir(&top).kill_on_drop(true).uid(user).gid(user).env_clear();
        worker.envs(original.get_envs().filter_map(|(name, value)| Some((name, value?))));
        bystander.uid(user).gid(user);
    }
    let bystander = bystander.kill_on_drop(true).spawn().unwrap();
    let path = format!("{}:{}", top.join(".cargo/bin").display(), std::env::var("PATH").unwrap());
    worker.env(SANDBOX, sandbox).env("PATH", path).env("SITE", &top).env("ROOM", site.room.address());
    worker.env("BYSTANDER", bystander.id().unwrap().to_string()).env("CFLAGS", "-O1");
    worker.envs(["ANTHROPIC_API_KEY", "AWS_SECRET_ACCESS_KEY", "NODE_AUTH_TOKEN", "ANY"].map(|name| (name, "hunter2")));
    let _worker = site.spawn(&mut worker);

    let mut task = site.job("write").await;
    (task["result"].as_str().unwrap_or_else(|| panic!("{task}")).into(), task["run"]["sandbox"].take())
}

async fn assert_confined(sandbox: &str) {
    let is_root = std::os::unix::fs::MetadataExt::uid(&fs::metadata("/proc/self").unwrap()) == 0;
    for user in [None].into_iter().chain(is_root.then_some(Some(NOBODY))) {
        let mechanism = sandbox.split(':').next().unwrap();
        assert_eq!(attempt_all(sandbox, "", user).await, ("Done".into(), json!(mechanism)), "{sandbox} as {user:?}");
    }
}

#[tokio::test]
async fn under_this_kernels_landlock() {
    assert_confined("landlock").await;
}

#[tokio::test]
async fn under_older_landlocks() {
    for level in [1, 2, 4, 6] {
        assert_confined(&format!("landlock:{level}")).await;
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn under_bubblewrap_with_landlock_and_without() {
    assert_confined("bubblewrap").await;
    assert_confined("bubblewrap:0").await;
}

/// This shows that the attempts fail because of the sandbox, and not because they are wrong.
#[tokio::test]
async fn unconfined_a_job_lacks_only_the_secrets_of_the_environment() {
    let (printed, sandbox) = attempt_all("", "--unconfined", None).await;
    assert_eq!(sandbox, "none");
    let still_failing = ATTEMPTS.lines().filter_map(|line| line.strip_prefix("no "));
    let still_failing: Vec<_> =
        still_failing.filter(|attempt| !printed.contains(&format!("yes: {attempt}\n"))).collect();
    let is_excused = |attempt: &&str| attempt.starts_with("env |") || attempt.contains("/etc/shadow");
    assert!(
        still_failing.iter().all(is_excused) && still_failing.iter().any(|it| it.starts_with("env |")),
        "{still_failing:#?}"
    );
}

#[tokio::test]
async fn doctor_names_the_sandbox_and_what_an_old_kernel_cannot_stop() {
    let site = Site::new().await;
    let said = async |sandbox: &str| {
        let mut doctor = site.room.command("doctor");
        site.equip(&mut doctor);
        let report: Value = serde_json::from_str(&Run::of(doctor.env(SANDBOX, sandbox), "").await.stdout).unwrap();
        report["checks"].find("name", "sandbox").text("detail").to_owned()
    };
    let old = said("landlock:1").await;
    for words in ["Landlock 1", "network is open", "`chmod`", "signal processes", "Unix sockets", "move files"] {
        assert_says(&old, words);
    }
    assert_says(&said("none").await, "WSL2");
}

#[tokio::test]
async fn a_bubblewrap_that_confines_nothing_or_fails_is_not_trusted() {
    for program in [r#"while [ "$1" != --chdir ]; do shift; done; cd "$2"; shift 3; exec "$@""#, "exit 1"] {
        let site = Site::new().await;
        site.write("bin/bwrap", &format!("#!/bin/sh\n{program}\n"));
        site.sh("chmod +x ../bin/bwrap").await;
        let path = format!("{}:{}", site.path("bin").display(), std::env::var("PATH").unwrap());
        let _worker = site.obedient_with("", &[("PATH", &path), (SANDBOX, "")]);
        assert_eq!(site.run("true", &[]).await["run"]["sandbox"], "landlock");
    }
}
