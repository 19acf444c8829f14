//! Keeping a tunnel program running beside the server, and learning the public address from its output.

use std::{
    env, future,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use futures_util::{Stream, StreamExt, stream};
use regex::regex;
use tokio::{io::AsyncRead, process::Command};
use tokio_util::{
    codec::{AnyDelimiterCodec, FramedRead},
    sync::CancellationToken,
};

use crate::{
    config::{resolve_path, serving::SharedAddresses},
    domain::{access::directory::Directory, secrets, text},
    system::{
        decode, platform,
        process::{self, Supervised},
        timer,
    },
};

const CLOUDFLARED: &str = "cloudflared";
const QUICK_TUNNEL: &str = "cloudflared tunnel --no-autoupdate --url {url}";
/// Of cloudflared's variables, those that say how to reach Cloudflare. Others can change what it publishes.
const TRANSPORT_VARIABLES: [&str; 4] = ["TUNNEL_TRANSPORT_", "TUNNEL_EDGE", "TUNNEL_REGION", "TUNNEL_POST_QUANTUM"];
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// How long notices wait for an address to link to. cloudflared gives its own request for one 15 seconds.
const TIME_TO_ANNOUNCE: Duration = Duration::from_secs(20);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    /// Cloudflare's, with a new address at each start.
    Quick,
    /// Cloudflare's, at an address that the owner has set up. It announces none.
    Named,
    OtherProgram,
}

pub struct Tunnel {
    program: PathBuf,
    arguments: Vec<String>,
    kind: Kind,
}

impl Tunnel {
    /// `None` is a Cloudflare quick tunnel. In a command, `{url}` and `{port}` stand for the server's.
    pub fn find(command: Option<&str>) -> Result<Self> {
        let mut words = platform::split_command(command.unwrap_or(QUICK_TUNNEL))
            .context("cannot read the --tunnel command")?
            .into_iter();
        let name = words.next().context("the --tunnel command is empty")?;
        let program = which::which(resolve_path(Path::new(""), &name)).map_err(|_| match name.as_str() {
            CLOUDFLARED => anyhow!("cloudflared is not installed. {}", platform::INSTALL_CLOUDFLARED),
            _ => anyhow!("the tunnel program {name} was not found. Install it, or give its full path"),
        })?;
        let mut arguments: Vec<String> = words.collect();
        let has = |wanted: &str| arguments.iter().any(|word| word.split('=').next() == Some(wanted));
        let kind = if !program.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(CLOUDFLARED)) {
            Kind::OtherProgram
        } else if has("run") || has("--name") || has("--hostname") {
            Kind::Named
        } else {
            Kind::Quick
        };
        // Ingress rules in cloudflared's own config.yml win over `--url`, and would publish some other service.
        if kind == Kind::Quick && !has("--config") {
            let after_subcommand = arguments.iter().position(|word| word == "tunnel").map_or(0, |at| at + 1);
            arguments.insert(after_subcommand, "--config=".into());
        }
        Ok(Self { program, arguments, kind })
    }

    /// Runs the tunnel until `closing`, and keeps the public address true. `on_change` gets each new one, and the one
    /// before it.
    pub async fn supervise(
        self,
        addresses: &SharedAddresses,
        closing: &CancellationToken,
        on_change: impl Fn(&str, Option<&str>),
    ) {
        let local = addresses.borrow().local.clone();
        let decides_address = match self.kind {
            Kind::Quick => true,
            Kind::Named => false,
            // What the owner has set beats a guess from an unknown program's output.
            Kind::OtherProgram => addresses.borrow().public.is_none(),
        };
        let announce = |address: &str| {
            if !decides_address {
                return;
            }
            let earlier = addresses.borrow().public.clone();
            addresses.send_modify(|addresses| {
                addresses.public = Some(address.into());
                addresses.tunnel_due = None;
            });
            if earlier.as_deref() != Some(address) {
                on_change(address, earlier.as_deref());
            }
        };
        // A tunnel that never comes up has missed its time once, and holds up no later notice.
        let expect_address = || {
            if decides_address && addresses.borrow().tunnel_due.is_none() {
                addresses.send_modify(|addresses| addresses.tunnel_due = Some(timer::now() + TIME_TO_ANNOUNCE));
            }
        };
        expect_address();
        let mut pause = FIRST_PAUSE;
        while !closing.is_cancelled() {
            let started = timer::now();
            let last_words = self.run_once(&local, closing, announce).await.unwrap_or_else(|cause| cause.to_string());
            if closing.is_cancelled() {
                return;
            }
            expect_address();
            if timer::now().duration_since(started) > LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
            tracing::warn!(last_words, "the tunnel ended; restarting it in {} s", pause.as_secs());
            closing.run_until_cancelled(timer::sleep(pause)).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    fn command(&self, local: &str) -> Command {
        let port = local.rsplit(':').next().unwrap_or_default();
        let mut command = process::command(&self.program);
        command.args(self.arguments.iter().map(|word| word.replace("{url}", local).replace("{port}", port)));
        if self.kind == Kind::Quick {
            for (name, _) in env::vars_os() {
                let upper = name.to_string_lossy().to_uppercase();
                if upper.starts_with("TUNNEL_") && !TRANSPORT_VARIABLES.iter().any(|kept| upper.starts_with(kept)) {
                    command.env_remove(name);
                }
            }
        }
        command
    }

    /// Returns the program's last line of output.
    async fn run_once(&self, local: &str, closing: &CancellationToken, announce: impl Fn(&str)) -> Result<String> {
        let mut running = Supervised::spawn(&mut self.command(local)).await?;
        let stdout = running.child.stdout.take().context("no stdout")?;
        let stderr = running.child.stderr.take().context("no stderr")?;
        let mut output = stream::select(lines(stdout), lines(stderr));
        let mut last_words = String::new();
        // Only the first address counts. Later lines log requests, whose URLs a visitor chooses.
        let mut has_announced = false;
        loop {
            tokio::select! {
                biased;
                () = closing.cancelled() => break,
                Some(line) = output.next() => {
                    if !has_announced && let Some(address) = address_in(&line, self.kind) {
                        has_announced = true;
                        announce(address);
                    }
                    last_words = line;
                }
                _ = running.child.wait() => break,
            }
        }
        running.end().await;
        Ok(text::preview(&without_tokens(&last_words), 300))
    }
}

/// A tunnel may repeat a header or a URL, and an adopted token has no telling form.
fn without_tokens(line: &str) -> String {
    let token = regex!(r"(?i)(bearer\s+|access_token=)\S+");
    secrets::mask(&token.replace_all(line, "${1}…"), &Directory::default())
}

fn lines(source: impl AsyncRead + Unpin) -> impl Stream<Item = String> + Unpin {
    let frames = FramedRead::new(source, AnyDelimiterCodec::new(b"\r\n".to_vec(), Vec::new()));
    frames.filter_map(|frame| {
        let line = frame.ok().filter(|line| !line.is_empty());
        future::ready(line.map(|line| decode::lossy(&line).into_owned()))
    })
}

/// Tunnels also print links to their terms, their docs and their API. Those have a path, or a telling name.
fn address_in(line: &str, kind: Kind) -> Option<&str> {
    const VENDORS_OWN: [&str; 9] =
        ["api", "www", "docs", "developers", "dashboard", "platform", "login", "admin", "status"];
    let links = regex!(r#"(https://([a-z0-9-]+)(?:\.[a-z0-9-]+)+(?::[0-9]+)?)(/[^\s"'|\x1b]*)?"#);
    // A request that cloudflared logs, also from inside a script of the owner's.
    if line.contains("dest=") || line.contains("\"dest\":") {
        return None;
    }
    links.captures_iter(line).find_map(|link| {
        let address = link.get(1)?.as_str();
        let has_path = link.get(3).is_some_and(|path| !matches!(path.as_str(), "/" | "/mcp"));
        let fits_kind = kind != Kind::Quick || address.ends_with(".trycloudflare.com");
        (fits_kind && !has_path && !VENDORS_OWN.contains(&&link[2])).then_some(address)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_tunnels_own_address_is_learned() {
        for (line, kind, address) in [
            ("INF |  https://a-b.trycloudflare.com   |", Kind::Quick, Some("https://a-b.trycloudflare.com")),
            ("url=https://room.example.net/", Kind::OtherProgram, Some("https://room.example.net")),
            ("url=https://room.example.net", Kind::Quick, None),
            (r#"Post "https://api.trycloudflare.com/tunnel": no such host"#, Kind::Quick, None),
            ("see https://example.com/terms and https://api.example.com", Kind::OtherProgram, None),
            ("ERR Request failed dest=https://other.example.net/", Kind::OtherProgram, None),
        ] {
            assert_eq!(address_in(line, kind), address, "{line}");
        }
    }

    #[test]
    fn any_output_gives_an_https_address_or_none() {
        crate::domain::arbitrary::feed(
            &["https://", "a-b", ".trycloudflare.com", "/", ":443", "|", "Bearer ", "\x1b[0m"],
            |line| {
                assert!(
                    address_in(&without_tokens(line), Kind::OtherProgram)
                        .is_none_or(|address| address.starts_with("https://"))
                );
            },
        );
    }
}
