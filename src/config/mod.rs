//! Settings. Each is a flag, a variable, or a line of `.env` in the home, in that order of precedence.

pub mod env_file;
pub mod grants;
pub mod projects;
pub mod serving;

use std::{
    collections::HashMap,
    fmt::Display,
    path::{Path, PathBuf},
    str::FromStr,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use url::Url;

use self::serving::Addresses;
use crate::{
    domain::access::{
        identity::Identity,
        token::{self, TokenHash},
    },
    room::Limits,
    store::Location,
    system::platform,
};

#[derive(PartialEq)]
pub struct Setting {
    /// `db-path` is the flag `--db-path` and the variable `BRIDGE_DB_PATH`.
    pub flag: &'static str,
    pub value: &'static str,
    pub default: Option<&'static str>,
    pub about: &'static str,
}

impl Setting {
    pub fn variable(&self) -> String {
        format!("BRIDGE_{}", self.flag.to_uppercase().replace('-', "_"))
    }
}

macro_rules! settings {
    ($($name:ident: $flag:literal $value:literal, $default:expr, $about:literal;)+) => {
        $(pub const $name: Setting = Setting { flag: $flag, value: $value, default: $default, about: $about };)+
        pub const SETTINGS: &[Setting] = &[$($name),+];
    };
}

settings! {
    HOME: "home" "FOLDER", None, "The folder that holds .env and the database";
    HOST: "host" "HOST", Some("127.0.0.1"), "The address that `serve` listens on";
    PORT: "port" "PORT", Some("8787"), "The port that `serve` listens on";
    DB_PATH: "db-path" "FILE", None, "The SQLite file, if not bridge.sqlite in the home";
    DATABASE_URL: "database-url" "URL", None, "A postgres:// URL, used in place of SQLite";
    PUBLIC_URL: "public-url" "URL", None, "The HTTPS address of the tunnel or proxy";
    ALLOWED_ORIGINS: "allowed-origins" "ORIGINS", None, "Browser origins allowed besides loopback, the public URL and the hosted connectors";
    RATE_LIMIT: "rate-limit" "N", Some("100"),
        "Requests per second per identity, with a burst of ten times that; 0 is off";
    MAX_WAITERS: "max-waiters" "N", Some("4000"), "Calls that may wait at once; one identity gets at most half";
    LEASE: "lease" "DURATION", Some("2h"), "How long a claim holds without news from its holder";
    ALLOW_PRIVATE_CALLBACKS: "allow-private-callbacks" "BOOL", Some("false"),
        "Let agents subscribe to events at private and http:// addresses";
    URL: "url" "URL", None, "The room that a worker joins, if not the local one";
    LOG: "log" "LEVEL", Some("info"), "How much to log: off, error, warn, info or debug";
    LOG_FILE: "log-file" "FILE", None, "Log to this file, of which at most 10 MiB are kept, in place of stderr";
    WORKER_PATH: "worker-path" "PATH", None, "The PATH of the saved workers that `serve` runs, if not its own";
    LOG_FORMAT: "log-format" "FORMAT", Some("text"), "text or json";
}

#[derive(Clone)]
pub struct Config {
    pub home: PathBuf,
    flags: HashMap<String, String>,
    file: HashMap<String, String>,
}

fn present(value: Option<String>) -> Option<String> {
    value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Config {
    /// `flags` are keyed by variable name.
    pub fn before_file(flags: HashMap<String, String>) -> Result<Self> {
        let mut config = Self { home: PathBuf::new(), flags, file: HashMap::new() };
        let home = match config.get(&HOME) {
            Some(given) => resolve_path(Path::new(""), &given),
            None => platform::default_home().context("this account has no data folder. Set BRIDGE_HOME")?,
        };
        config.home = std::path::absolute(home)?;

        Ok(config)
    }

    /// With `.env` as it is now.
    pub fn reloaded(&self) -> Result<Self> {
        Ok(Self { file: env_file::read(&self.env_path())?, ..self.clone() })
    }

    /// Where a worker or `stdio` finds the room.
    pub fn room_url(&self) -> Result<String> {
        self.get(&URL).map_or_else(|| self.addresses().map(|addresses| addresses.local), Ok)
    }

    pub fn env_path(&self) -> PathBuf {
        self.home.join(".env")
    }

    /// A blank value counts as unset.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.outside_file(name).or_else(|| present(self.file.get(name).cloned()))
    }

    /// From `.env` first, since a client may have been started with the token from before a rotation.
    pub fn saved_variable(&self, name: &str) -> Option<String> {
        present(self.file.get(name).cloned()).or_else(|| self.outside_file(name))
    }

    /// The identity's current token, if it is at hand. A shell may still hold the one from before a rotation.
    pub fn token_of(&self, identity: &Identity) -> Option<String> {
        let name = token::variable(&identity.name);
        let known = [self.outside_file(&name), self.file.get(&name).cloned()];
        known.into_iter().flatten().find(|token| identity.token_hash == Some(TokenHash::of(token)))
    }

    /// The values of the variables whose names say that they are secret. A short one would match by chance.
    pub fn secret_values(&self) -> Vec<String> {
        let environment =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let is_secret =
            |name: &str| ["_KEY", "_TOKEN", "_SECRET", "_PASSWORD"].iter().any(|ending| name.ends_with(ending));
        environment
            .chain(self.file.clone())
            .filter(|(name, value)| is_secret(name) && value.len() >= 12)
            .map(|(_, value)| value)
            .collect()
    }

    pub fn variables_in_file(&self) -> HashMap<String, String> {
        self.file.clone().into_iter().filter_map(|(name, value)| Some((name, present(Some(value))?))).collect()
    }

    /// The files that hold the room's tokens and texts. Some may lie outside the home.
    pub fn private_files(&self) -> Vec<PathBuf> {
        let mut files = vec![self.env_path()];
        files.extend(self.get(&LOG_FILE).map(|given| resolve_path(&self.home, &given)));
        if let Ok(Location::Sqlite(database)) = self.location() {
            // Its journal and its copies are named after it.
            let start = database.as_os_str().as_encoded_bytes();
            let beside = platform::entries_of(platform::folder_of(&database));
            files.extend(beside.into_iter().filter(|file| file.as_os_str().as_encoded_bytes().starts_with(start)));
        }
        files
    }

    /// Each token in `.env` with its variable, in order of name.
    pub fn tokens_in_file(&self) -> Vec<(String, String)> {
        let mut tokens: Vec<_> = self.file.clone().into_iter().collect();
        tokens.retain(|(name, value)| token::is_variable(name) && !value.is_empty());
        tokens.sort();
        tokens
    }

    /// From a flag or the environment.
    pub fn outside_file(&self, name: &str) -> Option<String> {
        present(self.flags.get(name).cloned()).or_else(|| present(std::env::var(name).ok()))
    }

    pub fn get(&self, setting: &Setting) -> Option<String> {
        self.variable(&setting.variable()).or(setting.default.map(Into::into))
    }

    /// For a setting that has a default.
    pub fn parsed<T: FromStr<Err: Display>>(&self, setting: &Setting) -> Result<T> {
        let value = self.get(setting).unwrap_or_default();
        let example = setting.default.unwrap_or_default();
        value
            .parse()
            .map_err(|cause| anyhow!("{} cannot be {value:?} ({cause}). Its default is {example}", setting.variable()))
    }

    pub fn is_on(&self, setting: &Setting) -> Result<bool> {
        match self.get(setting).unwrap_or_default().to_lowercase().as_str() {
            "true" | "1" | "yes" | "on" => Ok(true),
            "false" | "0" | "no" | "off" => Ok(false),
            _ => bail!("{} must be true or false", setting.variable()),
        }
    }

    pub fn limits(&self) -> Result<Limits> {
        let lease: Duration = self.parsed::<humantime::Duration>(&LEASE)?.into();
        ensure!(
            !lease.is_zero() && lease <= Duration::from_hours(24 * 366),
            "BRIDGE_LEASE must be above zero and at most a year, such as 90s, 30m or 2h"
        );
        Ok(Limits { lease, waiters: self.parsed(&MAX_WAITERS)? })
    }

    /// The `PATH` of the workers that `serve` would run.
    pub fn worker_path(&self) -> Option<String> {
        self.get(&WORKER_PATH).or(std::env::var("PATH").ok())
    }

    pub fn location(&self) -> Result<Location> {
        if let Some(url) = self.get(&DATABASE_URL) {
            // The value holds a password, so the message does not repeat it.
            let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "postgres" | "postgresql"));
            let url = url.context("BRIDGE_DATABASE_URL must look like postgres://user:password@host:5432/database")?;
            return Location::postgres(url).map_err(|cause| anyhow!("BRIDGE_DATABASE_URL has an {}", cause.message));
        }
        // A relative path starts where it was written: the working folder for a flag or variable, the home for `.env`.
        Ok(Location::Sqlite(match self.outside_file(&DB_PATH.variable()) {
            Some(given) => std::path::absolute(resolve_path(Path::new(""), &given))?,
            None => resolve_path(&self.home, self.get(&DB_PATH).as_deref().unwrap_or("bridge.sqlite")),
        }))
    }

    /// Without a trailing slash or `/mcp`.
    pub fn public_url(&self) -> Result<Option<String>> {
        let Some(given) = self.get(&PUBLIC_URL) else { return Ok(None) };
        match Url::parse(&given) {
            Ok(url)
                if matches!(url.scheme(), "https" | "http")
                    && matches!(url.path().trim_end_matches('/'), "" | "/mcp") =>
            {
                Ok(Some(url.origin().ascii_serialization()))
            }
            _ => bail!("BRIDGE_PUBLIC_URL must be an address with no path, such as https://bridge.example.com"),
        }
    }

    pub fn allowed_origins(&self) -> Result<Vec<String>> {
        let origin = |given: &str| match Url::parse(given) {
            Ok(url) if url.origin().is_tuple() => Ok(url.origin().ascii_serialization()),
            Ok(url) if url.has_host() => Ok(given.trim_end_matches('/').to_owned()),
            _ => bail!("{given:?} in BRIDGE_ALLOWED_ORIGINS is not an origin such as https://app.example.com"),
        };
        self.get(&ALLOWED_ORIGINS)
            .unwrap_or_default()
            .split([',', ' '])
            .filter(|given| !given.is_empty())
            .map(origin)
            .collect()
    }

    /// Those of the running server, or else those that `serve` would have.
    pub fn addresses(&self) -> Result<Addresses> {
        let public = self.public_url()?;
        Ok(match serving::running(&self.home) {
            Some(running) => Addresses { public: running.public.or(public), ..running },
            None => Addresses::new(local_url(&self.parsed::<String>(&HOST)?, self.parsed(&PORT)?), public),
        })
    }
}

/// A path that no shell has expanded, starting at `base` if it is relative. A leading `~` is the user's home folder,
/// unless the path exists as written: the first release made rooms in a folder named `~`.
pub fn resolve_path(base: &Path, given: impl AsRef<Path>) -> PathBuf {
    let as_written = base.join(&given);
    match (given.as_ref().strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) if !as_written.exists() => home.join(rest),
        _ => as_written,
    }
}

/// Where this machine reaches a server that listens on `host`.
pub fn local_url(host: &str, port: u16) -> String {
    match host.trim_matches(['[', ']']) {
        "0.0.0.0" => format!("http://127.0.0.1:{port}"),
        "::" => format!("http://[::1]:{port}"),
        host if host.contains(':') => format!("http://[{host}]:{port}"),
        host => format!("http://{host}:{port}"),
    }
}

/// The names of the `.toml` files in a folder, sorted.
pub fn toml_names(folder: &Path) -> Vec<String> {
    let files = platform::entries_of(folder).into_iter();
    let names = files.filter_map(|file| Some(file.file_name()?.to_str()?.strip_suffix(".toml")?.to_owned()));
    let mut names: Vec<String> = names.filter(|name| !name.starts_with(['.', '-'])).collect();
    names.sort();
    names
}

/// A bare number is seconds.
pub fn span(given: &str) -> Result<Duration> {
    Ok(given.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(given))?)
}

pub fn duration(given: &str) -> Result<Duration> {
    let duration = span(given)?;
    ensure!(!duration.is_zero(), "it must be above zero");
    Ok(duration)
}
