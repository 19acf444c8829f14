//! The owner's clean and smudge filters, such as those of git-crypt and LFS.
//!
//! Git would choose a file's filter by the `.gitattributes` beside it, and start it there, where an agent may have
//! rewritten both. So git reads and writes an agent's files with every filter off, and we run the right ones from the
//! owner's own working tree.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, ensure};

use super::{Git, GitPath, Index, Repository, show};
use crate::{domain::jobs::changes::ObjectId, system::platform};

pub(super) struct Filters {
    owner: Repository,
    /// Each filter in the owner's settings, by its name.
    programs: BTreeMap<String, Programs>,
}

/// The directions for which a filter has a program. Where one fails, so do we: git would go on with the file as it is.
#[derive(Default)]
struct Programs {
    cleans: bool,
    smudges: bool,
}

/// Paths with their filters.
pub(super) struct Choice {
    pub chosen: BTreeMap<GitPath, String>,
    /// A job may not start a program that the owner's branch does not.
    pub refused: BTreeMap<GitPath, String>,
}

impl Filters {
    pub async fn of(owner: &Repository) -> Result<Self> {
        let mut programs = BTreeMap::<_, Programs>::new();
        for key in owner.git().args(["config", "--list", "--name-only", "-z"]).paths().await? {
            let key = show(&key);
            let setting = key.strip_prefix("filter.").and_then(|rest| rest.rsplit_once('.'));
            if let Some((name, kind @ ("clean" | "smudge" | "process"))) = setting {
                ensure!(!key.contains(['=', char::REPLACEMENT_CHARACTER]), "the setting {key} cannot be switched off");
                let filter = programs.entry(name.to_owned()).or_default();
                filter.cleans |= kind != "smudge";
                filter.smudges |= kind != "clean";
            }
        }
        Ok(Self { owner: owner.clone(), programs })
    }

    pub fn are_absent(&self) -> bool {
        self.programs.is_empty()
    }

    /// Arguments for git that disarm them all.
    pub fn switched_off(&self) -> Vec<String> {
        let settings = ["clean=", "smudge=", "process=", "required=false"];
        let of_one = |name| settings.map(|setting| ["-c".into(), format!("filter.{name}.{setting}")]);
        self.programs.keys().flat_map(of_one).flatten().collect()
    }

    /// Arguments for git that make it fail if a filter `has_program`, and that fails.
    fn required(&self, has_program: fn(&Programs) -> bool) -> Vec<String> {
        let of_one = |(name, programs)| ["-c".into(), format!("filter.{name}.required={}", has_program(programs))];
        self.programs.iter().flat_map(of_one).collect()
    }

    pub fn required_to_smudge(&self) -> Vec<String> {
        self.required(|programs| programs.smudges)
    }

    /// The filter that attributes name for each path: those of `tree`, or else those in the folder of `files`.
    pub async fn named(
        &self,
        paths: &[&GitPath],
        files: &Repository,
        tree: Option<&ObjectId>,
    ) -> Result<BTreeMap<GitPath, String>> {
        if self.are_absent() || paths.is_empty() {
            return Ok(BTreeMap::new());
        }
        let index = match tree {
            Some(tree) => Some(Index::of(files, tree).await?),
            None => None,
        };
        let asking = match &index {
            Some(index) => index.git().args(["check-attr", "--cached"]),
            None => files.git().arg("check-attr"),
        };
        let answer = asking.args(["-z", "--stdin", "filter"]).records(paths).run().await?;
        let fields: Vec<&[u8]> = answer.split(|byte| *byte == 0).collect();
        let named = fields.as_chunks().0.iter().map(|[path, _, filter]| (path.to_vec(), show(filter)));
        Ok(named.filter(|(_, filter)| self.programs.contains_key(filter)).collect())
    }

    /// The owner's attributes come first: those of the commit `trusted`, or else of their files. A path to which they give
    /// no filter gets the one in `proposed`, as when its folder has moved. With `trusted`, that commit must use it.
    pub async fn choose(
        &self,
        paths: &[&GitPath],
        trusted: Option<&ObjectId>,
        mut proposed: BTreeMap<GitPath, String>,
    ) -> Result<Choice> {
        let mut chosen = self.named(paths, &self.owner, trusted).await?;
        proposed.retain(|path, _| !chosen.contains_key(path));
        let mut refused = BTreeMap::new();
        if let Some(trusted) = trusted
            && !proposed.is_empty()
        {
            let search = ["grep", "-h", "-v", "-e", "^#", trusted, "--", ":(glob)**/.gitattributes"];
            let attributes = show(&self.owner.git().args(search).attempt().await?.stdout);
            let is_used =
                |filter: &str| attributes.split_whitespace().any(|word| word.strip_prefix("filter=") == Some(filter));
            refused.extend(proposed.extract_if(.., |_, filter| !is_used(filter)));
        }
        chosen.extend(proposed);
        Ok(Choice { chosen, refused })
    }

    /// Stores a file as its filter has it stored.
    pub async fn clean(&self, filter: &str, path: &[u8], file: &Path) -> Result<ObjectId> {
        let storing = async |git: Git| git.reading(fs::File::open(file)?).object().await;
        self.run(filter, path, self.required(|programs| programs.cleans), &["hash-object", "-w", "--stdin"], storing)
            .await
    }

    /// Fills a file with what its filter makes of the object.
    pub async fn smudge(&self, filter: &str, path: &[u8], object: &str, file: &Path) -> Result<()> {
        let writing = async |git: Git| git.arg(object).writing(fs::File::create(file)?).run().await;
        self.run(filter, path, self.required_to_smudge(), &["cat-file", "--filters"], writing).await.map(drop)
    }

    async fn run<T>(
        &self,
        filter: &str,
        path: &[u8],
        settings: Vec<String>,
        command: &[&str],
        finish: impl AsyncFnOnce(Git) -> Result<T>,
    ) -> Result<T> {
        // The owner may have another branch checked out, whose attributes lack the filter.
        let folder = self.owner.temporary_folder()?;
        let attributes = folder.path().join("attributes");
        fs::write(&attributes, format!("* filter={filter}\n"))?;
        let git =
            self.owner.git().arg("-c").path_after("core.attributesFile=", &attributes).args(settings).args(command);
        let git = git.path_after("--path=", &platform::path_from(path)).starting_programs(true);
        finish(git).await.with_context(|| format!("the filter {filter} failed on {}", show(path)))
    }
}
