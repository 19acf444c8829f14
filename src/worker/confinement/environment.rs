//! Which of the owner's variables a job gets: those that builds need, and none that holds a secret.

use std::{
    collections::{BTreeMap, HashMap},
    ffi::OsString,
    sync::LazyLock,
};

use regex::{Regex, regex};

use crate::{
    config::grants,
    domain::{access::directory::Directory, secrets},
};

pub type Variables = BTreeMap<String, OsString>;

/// Whole names, in any case.
pub(super) fn names(pattern: &str) -> Regex {
    Regex::new(&format!("(?ix)^(?:{pattern}\n)$")).expect("the pattern is valid")
}

static SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
    names(
        "PATH | LANG | LANGUAGE | LC_.* | TERM | TZ | USER | LOGNAME | SHELL | CI | NO_COLOR | DO_NOT_TRACK
        | (HTTPS?|ALL|NO)_PROXY | CC | CXX | AR | LD | (C|CPP|CXX|LD|MAKE|RUST|RUSTDOC)FLAGS | (CMAKE|NIX|CGO)_.*
        | (CARGO|RUST|RUSTUP|PIP|UV|POETRY|PYENV|NODE|NPM_CONFIG|YARN|PNPM|COREPACK|NVM|MISE|ASDF|DOTNET)_.*
        | PYTHON[A-Z]* | GO(FLAGS|PROXY|PRIVATE|NOPROXY|SUMDB|NOSUMDB|TOOLCHAIN) | (JAVA|MAVEN|GRADLE)_OPTS
        | JAVA_TOOL_OPTIONS | GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL) | AWS_EC2_METADATA_DISABLED
        # Windows starts nothing without these.
        | SYSTEM(ROOT|DRIVE) | WINDIR | COMSPEC | PATHEXT | OS | PROGRAM.* | COMMONPROGRAM.* | PROCESSOR_.* | PSMODULEPATH
        | NUMBER_OF_PROCESSORS | USER(NAME|PROFILE|DOMAIN) | HOME(DRIVE|PATH) | (LOCAL)?APPDATA | ALLUSERSPROFILE",
    )
});

/// These say where tools, libraries or certificates are, so a job may read what they name.
pub(super) static LOCATIONS: LazyLock<Regex> = LazyLock::new(|| {
    names(
        "(JAVA|RUSTUP|VOLTA|PNPM|ANDROID|CUDA|GEM|MAVEN)_HOME | (PYENV|RBENV|DOTNET|ANDROID_SDK)_ROOT | GOROOT | SDKROOT
        | (NVM|SDKMAN|ASDF|ASDF_DATA|MISE_DATA|DEVELOPER|OPENSSL)_DIR | VIRTUAL_ENV | CONDA_PREFIX | BUN_INSTALL
        | (LD_LIBRARY|LIBRARY|PKG_CONFIG|CMAKE_PREFIX|NODE|GEM|LIBCLANG|PLAYWRIGHT_BROWSERS)_PATH | (C|PYTHON|CLASS)PATH
        | INCLUDE | LIB | LIBPATH | (NIX_)?SSL_CERT_(FILE|DIR) | .*_CA_(BUNDLE|CERTS) | .*_CAINFO | PIP_(CERT|FIND_LINKS)",
    )
});

/// These say where the owner's own settings and caches are. In a sandbox, a job has others.
pub(super) static OWNERS_PLACES: LazyLock<Regex> = LazyLock::new(|| {
    names(
        "HOME | XDG_(CONFIG|CACHE|DATA|STATE)_HOME | CARGO_(HOME|(BUILD_)?TARGET_DIR|BUILD_RUSTC_WRAPPER) | GRADLE_USER_HOME
        | GO(PATH|CACHE|MODCACHE) | NPM_CONFIG_(CACHE|USERCONFIG) | (PIP|UV)_(CACHE_DIR|CONFIG_FILE) | YARN_CACHE_FOLDER",
    )
});

/// The user and password of an address. Over HTTP, a user alone is often a token.
pub static USER_IN_ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)(https?://)[^/\s]+@|(://)[^/\s:]*:[^/\s]*@").expect("the pattern is valid"));

fn holds_a_password(value: &str) -> bool {
    // One may stand in a proxy's address without a scheme, or among Java's options.
    let bare_password = regex!(r"(?i)^[^/\s:@=]+:[^/\s@]+@|passw(or)?d=");
    USER_IN_ADDRESS.is_match(value) || bare_password.is_match(value)
}

pub fn holds_a_secret(value: &str) -> bool {
    holds_a_password(value) || secrets::find(value, &Directory::default()).is_some()
}

/// Whether a setting is a secret, by its name or by its value.
pub(super) fn is_secret(name: &str, value: &str) -> bool {
    let secret_word = regex!(
        r"(?ix) (^|[^a-z]) ( (api|access|secret|private)?keys? | (npm)?(auth)?tokens? | secrets? | pass | pwd | pat
        | [a-z]*pass(word|wd|phrase) | credentials? | (npm)?auth(ident|orization)? | cookie ) ($|[^a-z])"
    );
    // Cargo's `credential-provider` names a program.
    let names_a_program = name.to_lowercase().trim_end_matches('s').ends_with("provider");
    (secret_word.is_match(name) && !names_a_program) || holds_a_secret(value)
}

fn is_needed(name: &str) -> bool {
    [&SETTINGS, &LOCATIONS, &OWNERS_PLACES].iter().any(|known| known.is_match(name))
}

/// The worker's own.
pub(super) fn inherited() -> Variables {
    std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value))).collect()
}

pub(super) fn for_builds() -> Variables {
    let mut variables = inherited();
    variables.retain(|name, value| is_needed(name) && !is_secret(name, &value.to_string_lossy()));
    variables
}

/// The addresses that builds need, such as a proxy's, and that jobs lack because there is a password in them.
pub fn withheld_addresses() -> Vec<String> {
    let is_withheld = |name: &str, value: &OsString| is_needed(name) && holds_a_password(&value.to_string_lossy());
    inherited().into_iter().filter(|(name, value)| is_withheld(name, value)).map(|(name, _)| name).collect()
}

/// The owner's variables, over those in the home's `.env`, and without the room's own.
pub fn of_owner(in_file: &HashMap<String, String>) -> Variables {
    let mut variables: Variables = in_file.iter().map(|(name, value)| (name.clone(), value.into())).collect();
    variables.extend(inherited().into_iter().filter(|(_, value)| !value.is_empty()));
    variables.retain(|name, _| !grants::is_the_rooms(name));
    variables
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_setting_passes_unless_it_holds_a_secret() {
        let passes =
            |line: &str| line.split_once('=').is_some_and(|(name, value)| is_needed(name) && !is_secret(name, value));
        for line in [
            "Path=/bin",
            "ProgramFiles(x86)=C:",
            "https_proxy=http://proxy:3128",
            "npm_config_registry=https://host/@scope",
            "GIT_AUTHOR_NAME=Zoë",
            "CARGO_NET_OFFLINE=true",
            "NODE_EXTRA_CA_CERTS=/ca.pem",
        ] {
            assert!(passes(line), "{line}");
        }
        for line in [
            "AWS_SECRET_ACCESS_KEY=x",
            "SSH_AUTH_SOCK=/s",
            "DATABASE_URL=x",
            "CARGO_REGISTRY_TOKEN=x",
            "NODE_AUTH_TOKEN=x",
            "npm_config__authToken=x",
            "POETRY_HTTP_BASIC_X_PASSWORD=x",
            "PIP_INDEX_URL=https://token@host/simple",
            "ALL_PROXY=socks5://me:word@host",
            "YARN_NPM_AUTH_IDENT=x",
            "http_proxy=me:word@proxy:3128",
            "MAVEN_OPTS=-Dhttps.proxyPassword=word",
            "GIT_CONFIG_VALUE_0=x",
            "BRIDGE_URL=x",
        ] {
            assert!(!passes(line), "{line}");
        }
        assert!(is_secret("PGPASSWORD", "x") && is_secret("MYSQL_PWD", "x"));
    }
}
