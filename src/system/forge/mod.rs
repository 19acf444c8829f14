//! Pull requests and issues on GitHub and Gitea, whose REST APIs differ only a little.

mod address;
mod issues;
mod requests;

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use self::{address::Dialect, requests::Api};
use crate::domain::jobs::changes::ObjectId;

pub use self::{
    address::{Address, holds_a_token},
    issues::Issue,
    requests::Failure,
};

const FAILED_STATUSES: [&str; 2] = ["failure", "error"];
const FAILED_CHECK_RUNS: [&str; 5] = ["failure", "timed_out", "action_required", "cancelled", "startup_failure"];

#[derive(Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub html_url: String,
    state: String,
    merged_at: Option<String>,
    merge_commit_sha: Option<ObjectId>,
    pub head: Head,
}

#[derive(Deserialize)]
pub struct Head {
    pub sha: ObjectId,
}

impl PullRequest {
    fn read(body: Value) -> Result<Self> {
        serde_json::from_value(body).context("the forge's pull request cannot be read")
    }

    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    /// The commit that its merge put on the branch. Before that, GitHub names a trial merge in the same field.
    pub fn merged_as(&self) -> Option<&ObjectId> {
        self.merged_at.as_ref().map(|_| self.merge_commit_sha.as_ref().unwrap_or(&self.head.sha))
    }
}

pub struct Forge {
    address: Address,
    api: Api,
}

impl Forge {
    /// `variable` reads the owner's settings, which hold the token.
    pub async fn at(address: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let address = Address::parse(address, variable("GH_HOST").as_deref())?;
        let api = Api::new(address.api()?, address.token(variable).await?)?;
        // Any other host is only taken for Gitea, and a stranger must not get the token.
        ensure!(
            address.dialect == Dialect::GitHub || api.is_giteas().await?,
            "{} does not answer as Gitea does. If it is a GitHub Enterprise Server, put its host in the room's .env as GH_HOST",
            address.site
        );
        Ok(Self { api, address })
    }

    /// A setting with which git signs in at this forge, and nowhere else.
    pub fn setting_for_git(&self) -> (String, String) {
        let login = BASE64_STANDARD.encode(format!("x-access-token:{}", self.api.token));
        (format!("http.{}.extraHeader", self.address.site), format!("Authorization: Basic {login}"))
    }

    /// An error's text, without the token.
    pub fn describe(&self, cause: &anyhow::Error) -> String {
        format!("{cause:#}").replace(&self.api.token, crate::domain::secrets::MASK)
    }

    /// The open pull request of one of the repository's own branches.
    pub async fn find_open(&mut self, branch: &str) -> Result<Option<PullRequest>> {
        // Gitea cannot filter by branch, and ignores `head`.
        let head = format!("{}:{branch}", self.address.owner);
        let open = self.api.all("pulls", &[("state", "open"), ("head", &head)], "").await?;
        let is_ours =
            |pull: &Value| pull["head"]["ref"] == branch && pull["head"]["repo"]["id"] == pull["base"]["repo"]["id"];
        open.into_iter().find(is_ours).map(PullRequest::read).transpose()
    }

    /// Neither forge has a key against repeats, so the refusal of a second one counts as success.
    pub async fn open(&mut self, branch: &str, base: &str, title: &str, body: &str) -> Result<PullRequest> {
        match self.api.post("pulls", &json!({ "head": branch, "base": base, "title": title, "body": body })).await {
            Ok(created) => PullRequest::read(created),
            Err(cause) => match cause.downcast_ref() {
                Some(Failure::Refused(StatusCode::CONFLICT | StatusCode::UNPROCESSABLE_ENTITY, _)) => {
                    self.find_open(branch).await?.ok_or(cause)
                }
                _ => Err(cause),
            },
        }
    }

    pub async fn pull_request(&mut self, number: u64) -> Result<PullRequest> {
        PullRequest::read(self.api.get(&format!("pulls/{number}")).await?)
    }

    /// The names of the commit's CI jobs that have failed.
    pub async fn failures_of(&mut self, commit: &ObjectId) -> Result<Vec<String>> {
        let named = |items: Vec<Value>, field: &str, failed: &[&str], name: &str| {
            let failures = items.into_iter().filter(|item| failed.iter().any(|word| item[field] == *word));
            failures.map(|item| item[name].as_str().unwrap_or("a job").to_owned()).collect::<Vec<_>>()
        };
        let statuses = self.api.all(&format!("commits/{commit}/status"), &[], "/statuses").await?;
        let mut names = match self.address.dialect {
            Dialect::Gitea => named(statuses, "status", &FAILED_STATUSES, "context"),
            Dialect::GitHub => {
                let runs = self.api.all(&format!("commits/{commit}/check-runs"), &[], "/check_runs").await?;
                let failed_runs = named(runs, "conclusion", &FAILED_CHECK_RUNS, "name");
                [named(statuses, "state", &FAILED_STATUSES, "context"), failed_runs].concat()
            }
        };
        names.sort();
        Ok(names)
    }
}
