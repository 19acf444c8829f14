//! Reading one issue, from the address of its page.

use anyhow::{Context, Result, ensure};
use url::Url;

use super::{
    address::{Address, Dialect},
    requests::Api,
};

pub struct Issue {
    /// Its page, without a query or an anchor.
    pub url: String,
    pub title: String,
    pub body: String,
}

impl Issue {
    /// `own_forge` is the address of the project's remote or page. `variable` reads the owner's settings.
    pub async fn read(page: &str, own_forge: Option<&str>, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let unreadable = "--issue takes an issue's web address, such as https://github.com/o/r/issues/7";
        let url = Url::parse(page).ok().filter(|url| matches!(url.scheme(), "http" | "https")).context(unreadable)?;
        let (repository, number) = url.path().trim_end_matches('/').rsplit_once("/issues/").context(unreadable)?;
        let number: u64 = number.parse().ok().context(unreadable)?;
        let repository = format!("{}{repository}", url.origin().ascii_serialization());
        let github_host = variable("GH_HOST");
        let address = Address::parse(&repository, github_host.as_deref()).ok().context(unreadable)?;

        // Anyone can send the owner a link, so only a host that the owner has named gets their token.
        let own = own_forge.and_then(|own| Address::parse(own, github_host.as_deref()).ok());
        let is_github = address.dialect == Dialect::GitHub && (url.scheme() == "https" || !address.is_github_itself());
        let is_known = is_github || own.is_some_and(|own| own.site == address.site);
        let token = if is_known { address.token(variable).await } else { Ok(String::new()) };
        let advice = match &token {
            Err(cause) => format!(". If it is private: {cause}"),
            Ok(_) if is_known => String::new(),
            Ok(_) => {
                ". No token was sent, since that is not the project's forge. `project set --forge` names it".into()
            }
        };
        let mut api = Api::new(address.api()?, token.unwrap_or_default())?;
        let issue = api.get(&format!("issues/{number}")).await;
        let issue = issue.map_err(|cause| anyhow::anyhow!("the issue cannot be read: {cause:#}{advice}"))?;
        ensure!(issue["pull_request"].is_null(), "that is a pull request, and not an issue");
        Ok(Self {
            url: format!("{repository}/issues/{number}"),
            title: issue["title"].as_str().context("that address does not answer as GitHub or Gitea does")?.into(),
            body: issue["body"].as_str().unwrap_or_default().into(),
        })
    }
}
