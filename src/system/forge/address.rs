//! Which forge a repository is on, where its API is, and which token is meant for it.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use url::Url;

use crate::system::{decode, process};

/// The variables that a forge's token is read from.
const TOKEN_VARIABLES: [&str; 4] = ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITEA_TOKEN"];
const GITHUB: &str = "github.com";

pub fn holds_a_token(variable: &str) -> bool {
    TOKEN_VARIABLES.iter().any(|name| name.eq_ignore_ascii_case(variable))
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    GitHub,
    Gitea,
}

#[derive(Debug)]
pub struct Address {
    pub(super) dialect: Dialect,
    /// Where its pages are, ending in a slash.
    pub(super) site: Url,
    pub(super) owner: String,
    name: String,
}

impl Address {
    /// `given` is a remote's address or a repository's page. `github_host` is that of a GitHub Enterprise Server.
    pub fn parse(given: &str, github_host: Option<&str>) -> Result<Self> {
        // The message does not repeat the address, which may hold a password.
        let unreadable = "its remote is no address of a forge. Give the repository's page with `--forge URL`";
        let spelled = match given.split_once(':') {
            Some((host, path)) if !path.starts_with("//") && host.len() > 1 => format!("ssh://{host}/{path}"),
            _ => given.into(),
        };
        let url = Url::parse(&spelled).ok().context(unreadable)?;
        let host = url.host_str().context(unreadable)?.replace("ssh.github.com", GITHUB);
        let mut parts: Vec<&str> = url.path().split('/').filter(|part| !part.is_empty()).collect();
        let (Some(name), Some(owner)) = (parts.pop(), parts.pop()) else { bail!(unreadable) };
        let mut site = match url.scheme() {
            "http" | "https" => Url::parse(&url.origin().ascii_serialization())?,
            _ => Url::parse(&format!("https://{host}"))?,
        };
        site.set_path(&parts.iter().map(|part| format!("{part}/")).collect::<String>());
        let is_github = host == GITHUB || github_host.is_some_and(|known| known.eq_ignore_ascii_case(site.authority()));
        Ok(Self {
            dialect: if is_github { Dialect::GitHub } else { Dialect::Gitea },
            site,
            owner: owner.into(),
            name: name.trim_end_matches(".git").into(),
        })
    }

    pub(super) fn is_github_itself(&self) -> bool {
        self.site.host_str() == Some(GITHUB)
    }

    /// That of the repository, ending in a slash.
    pub(super) fn api(&self) -> Result<Url> {
        let root = match self.dialect {
            Dialect::GitHub if self.is_github_itself() => Url::parse("https://api.github.com")?,
            Dialect::GitHub => self.site.join("api/v3/")?,
            Dialect::Gitea => self.site.join("api/v1/")?,
        };
        Ok(root.join(&format!("repos/{}/{}/", self.owner, self.name))?)
    }

    /// No forge is sent a token that is meant for another kind.
    pub(super) async fn token(&self, variable: impl Fn(&str) -> Option<String>) -> Result<String> {
        let [gh, github, enterprise, gitea] = TOKEN_VARIABLES;
        let names: &[&str] = match self.dialect {
            Dialect::GitHub if self.is_github_itself() => &[gh, github],
            Dialect::GitHub => &[enterprise],
            Dialect::Gitea => &[gitea],
        };
        let host = self.site.authority();
        let mut token = names.iter().find_map(|name| variable(name));
        if token.is_none() && self.dialect == Dialect::GitHub {
            let mut asking = process::command("gh");
            let asking = asking.args(["auth", "token", "--hostname", host]).kill_on_drop(true).output();
            let answer = tokio::time::timeout(Duration::from_secs(20), asking).await.ok().and_then(Result::ok);
            token = answer.filter(|answer| answer.status.success()).map(|answer| decode::lossy(&answer.stdout).into());
        }
        let token = token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        token.with_context(|| format!("there is no token for {host}. Put one in the room's .env as {}", names[0]))
    }
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn the_api_is_found_from_every_form_of_remote() {
        let api =
            |given| Address::parse(given, Some("code.example")).map(|found| found.api().unwrap().to_string()).ok();
        for (given, expected) in [
            ("git@github.com:ann/shop.git", "https://api.github.com/repos/ann/shop/"),
            ("ssh://git@ssh.github.com:443/ann/shop", "https://api.github.com/repos/ann/shop/"),
            ("https://ann:pw@github.com/ann/shop/", "https://api.github.com/repos/ann/shop/"),
            ("git@code.example:ann/shop.git", "https://code.example/api/v3/repos/ann/shop/"),
            ("http://ann:pw@git.example:3000/tea/ann/shop.git", "http://git.example:3000/tea/api/v1/repos/ann/shop/"),
            ("ssh://git@git.example:2222/ann/shop.git", "https://git.example/api/v1/repos/ann/shop/"),
        ] {
            assert_eq!(api(given).as_deref(), Some(expected));
        }
        assert_eq!(["/srv/ann/shop.git", r"C:\ann\shop", "../shop"].map(api), [None, None, None]);
    }
}
