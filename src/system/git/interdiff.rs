//! What differs between the results of two patches. It needs no repository: the patches show all of their base that
//! either has touched.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use similar::{Algorithm, DiffTag};

use super::patch::{FileDiff, Line};
use crate::domain::jobs::changes::{Change, Kind};

const CONTEXT: usize = 3;
/// After this the lines that are left are matched coarsely, which is still right.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Interdiff<'a> {
    pub files: Vec<FileDiff<'a>>,
    /// These paths come with all of their later change, since their two versions have different bases.
    pub whole: BTreeSet<String>,
    /// Only the earlier patch touches these.
    pub dropped: BTreeSet<String>,
}

impl<'a> Interdiff<'a> {
    pub fn between(earlier: Vec<FileDiff<'a>>, later: Vec<FileDiff<'a>>) -> Self {
        let remaining = earlier.iter().filter(|file| file.change.change != Kind::Deleted);
        let origins: BTreeMap<_, _> = remaining.map(|file| (file.change.path.clone(), origin(file))).collect();
        let mut earlier: BTreeMap<_, _> = earlier.into_iter().map(|file| (origin(&file), file)).collect();
        let deadline = Instant::now() + PATIENCE;
        let mut result = Self { files: Vec::new(), whole: BTreeSet::new(), dropped: BTreeSet::new() };
        // One patch may have a rename where the other has a deletion and an addition.
        let other_origin = |file: &FileDiff| {
            let other = origins.get(&file.change.path).filter(|other| **other != origin(file));
            if file.change.change == Kind::Deleted { None } else { other }
        };
        for other in later.iter().filter_map(other_origin) {
            earlier.remove(other);
        }
        for file in later {
            match earlier.remove(&origin(&file)) {
                Some(before) if other_origin(&file).is_none() && is_comparable(&before, &file) => {
                    result.files.extend(compare(&before, &file, deadline));
                }
                Some(before) if makes_the_same_edits(&before, &file) => {}
                None if other_origin(&file).is_none() => result.files.push(file),
                Some(_) | None => {
                    result.whole.insert(file.change.path.clone());
                    result.files.push(file);
                }
            }
        }
        for undoing in earlier.values().filter_map(|file| compare(file, &untouched(file), deadline)) {
            result.dropped.insert(undoing.change.path.clone());
            result.files.push(undoing);
        }
        result
    }
}

fn is_comparable(earlier: &FileDiff, later: &FileDiff) -> bool {
    let has_same_base = earlier.blobs[0].zip(later.blobs[0]).is_none_or(|(one, other)| one == other);
    has_same_base && (later.change.binary || !earlier.change.binary)
}

/// The file's path in the base, and whether it is absent there.
fn origin(FileDiff { change, .. }: &FileDiff) -> (String, bool) {
    (change.from.as_ref().unwrap_or(&change.path).clone(), change.change == Kind::Added)
}

/// The diff that leaves this file as its base has it.
fn untouched<'a>(file: &FileDiff<'a>) -> FileDiff<'a> {
    let (path, is_absent) = origin(file);
    FileDiff {
        change: Change::new(path, if is_absent { Kind::Deleted } else { Kind::Modified }),
        modes: [file.modes[0]; 2],
        blobs: [file.blobs[0]; 2],
        lines: Vec::new(),
        literals: [file.literals[0]; 2],
    }
}

fn makes_the_same_edits(one: &FileDiff, other: &FileDiff) -> bool {
    let unnumbered = |line: &Line| (line.old.is_some(), line.new.is_some(), line.text.to_vec());
    let is_alike = one.change == other.change && one.modes == other.modes && !one.change.binary;
    is_alike && one.lines.iter().map(unnumbered).eq(other.lines.iter().map(unnumbered))
}

/// Compares two versions of one file's diff. It returns `None` if both leave the same file.
fn compare<'a>(earlier: &FileDiff<'a>, later: &FileDiff<'a>, deadline: Instant) -> Option<FileDiff<'a>> {
    let kind = match (earlier.change.change, later.change.change) {
        (Kind::Deleted, Kind::Deleted) => return None,
        (Kind::Deleted, _) => Kind::Added,
        (_, Kind::Deleted) => Kind::Deleted,
        _ if earlier.change.path != later.change.path => Kind::Renamed,
        _ => Kind::Modified,
    };
    let path = if kind == Kind::Deleted { &earlier.change.path } else { &later.change.path };
    let change = Change {
        from: (kind == Kind::Renamed).then(|| earlier.change.path.clone()),
        binary: earlier.change.binary || later.change.binary,
        ..Change::new(path.clone(), kind)
    };
    let base_mode = earlier.modes[0].or(later.modes[0]);
    let modes = [earlier, later].map(|file| file.modes[1].or(base_mode));
    let blobs = [earlier.blobs[1], later.blobs[1]];
    let lines = if change.binary { Vec::new() } else { lines_between(&earlier.lines, &later.lines, deadline) };
    let has_same_content = if change.binary { blobs[0] == blobs[1] } else { lines.is_empty() };
    let differs = kind != Kind::Modified || modes[0] != modes[1] || !has_same_content;
    let literals = [earlier.literals[1], later.literals[1]];
    differs.then(|| FileDiff { change, modes, blobs, literals, lines: Vec::new() }.with_lines(lines))
}

fn lines_between<'a>(earlier: &[Line<'a>], later: &[Line<'a>], deadline: Instant) -> Vec<Line<'a>> {
    let base = earlier.iter().chain(later).filter_map(|line| Some((line.old?, line.text))).collect();
    let [old, new] = [earlier, later].map(|lines| patched(&base, lines));
    let operations = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline));
    let number = |lines: &[(usize, &[u8])], at: usize| Some(lines[at].0.saturating_add(at + 1));
    let mut lines = Vec::new();
    for operation in similar::group_diff_ops(operations, CONTEXT).iter().flatten() {
        let (tag, removed, inserted) = operation.as_tag_tuple();
        if tag == DiffTag::Equal {
            let pairs = removed.zip(inserted);
            lines.extend(pairs.map(|(a, b)| Line { old: number(&old, a), new: number(&new, b), text: old[a].1 }));
        } else {
            lines.extend(removed.map(|at| Line { old: number(&old, at), new: None, text: old[at].1 }));
            lines.extend(inserted.map(|at| Line { old: None, new: number(&new, at), text: new[at].1 }));
        }
    }
    lines
}

/// The known lines of the patched file. Each has the count of unknown lines above it, so that no two match across those.
fn patched<'a>(base: &BTreeMap<usize, &'a [u8]>, diff: &[Line<'a>]) -> Vec<(usize, &'a [u8])> {
    let mut base = base.iter().map(|(number, text)| (*number, *text)).peekable();
    let mut numbered = Vec::new();
    let mut growth = 0_isize;
    for line in diff {
        let position = line.old.or(line.new.map(|new| new.saturating_add_signed(-growth))).unwrap_or(0);
        while let Some((number, text)) = base.next_if(|(number, _)| *number < position) {
            numbered.push((number.saturating_add_signed(growth), text));
        }
        base.next_if(|(number, _)| Some(*number) == line.old);
        numbered.extend(line.new.map(|number| (number, line.text)));
        growth += isize::from(line.new.is_some()) - isize::from(line.old.is_some());
    }
    numbered.extend(base.map(|(number, text)| (number.saturating_add_signed(growth), text)));
    numbered.into_iter().zip(1..).map(|((number, text), known)| (number.saturating_sub(known), text)).collect()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::system::git::patch::Patch;

    fn edited(lines: &[String], random: &mut StdRng) -> Vec<String> {
        let mut lines = lines.to_vec();
        for _ in 0..random.random_range(0..4) {
            let start = random.random_range(0..=lines.len());
            let end = (start + random.random_range(0..3)).min(lines.len());
            let new = vec![format!("{}\n", random.random_range(0..4)); random.random_range(0..3)];
            lines.splice(start..end, new);
        }
        lines
    }

    fn patch(base: &[String], result: &[String]) -> Vec<u8> {
        let (base, result) = (base.concat(), result.concat());
        let mut options = diffy::DiffOptions::new();
        let diff = options.set_original_filename("a/f").set_modified_filename("b/f").create_patch(&base, &result);
        if base == result { Vec::new() } else { format!("diff --git a/f b/f\n{diff}").into() }
    }

    #[test]
    fn its_lines_lead_from_the_earlier_result_to_the_later() {
        let random = &mut StdRng::seed_from_u64(1);
        for _ in 0..2_000 {
            let base: Vec<String> = (0..40).map(|_| format!("{}\n", random.random_range(0..4))).collect();
            let earlier = edited(&base, random);
            let later = edited(if random.random() { &earlier } else { &base }, random);
            let patches = [patch(&base, &earlier), patch(&base, &later)];
            let patches = patches.each_ref().map(|patch| Patch::parse(patch).unwrap());
            let between = Interdiff::between(patches[0].files(), patches[1].files());
            let lines: Vec<Line> = between.files.into_iter().flat_map(|file| file.lines).collect();

            let mut result = earlier.clone();
            for line in lines.iter().rev() {
                let Some(old) = line.old else { continue };
                assert_eq!(line.text, earlier[old - 1].as_bytes());
                if line.new.is_none() {
                    result.remove(old - 1);
                }
            }
            for line in lines.iter().filter(|line| line.old.is_none()) {
                result.insert(line.new.unwrap() - 1, String::from_utf8(line.text.into()).unwrap());
            }
            assert_eq!(result, later);
        }
    }

    #[test]
    fn no_file_is_both_there_and_gone_and_no_text_hides_behind_an_earlier_binary() {
        let renamed = "diff --git a/a b/b\nsimilarity index 100%\nrename from a\nrename to b\n";
        let deleted =
            "diff --git a/a b/a\ndeleted file mode 100644\nindex 1..0\n--- a/a\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n";
        let new = "diff --git a/b b/b\nnew file mode 100644\nindex 0..2\n";
        let added = format!("{new}--- /dev/null\n+++ b/b\n@@ -0,0 +1 @@\n+y\n");
        let (rewritten, binary) =
            (format!("{deleted}{added}"), format!("{new}Binary files /dev/null and b/b differ\n"));
        for (earlier, later, changes) in [
            (renamed, &*rewritten, "a deleted +0 -1, b added +1 -0"),
            (&rewritten, renamed, "b renamed +0 -0"),
            (&binary, &added, "b added +1 -0"),
        ] {
            let patches = [earlier, later].map(|patch| Patch::parse(patch.as_bytes()).unwrap());
            let files = Interdiff::between(patches[0].files(), patches[1].files()).files.into_iter();
            let listed =
                files.map(|FileDiff { change, .. }| format!("{} {} {}", change.path, change.change, change.size()));
            assert_eq!(listed.collect::<Vec<_>>().join(", "), changes);
        }
    }

    #[test]
    fn a_file_whose_base_has_moved_is_shown_whole_unless_its_edits_are_the_same() {
        let patch = |base: &str, at: usize, new: &str| {
            format!(
                "diff --git a/f b/f\nindex {base}..{base}1 100644\n--- a/f\n+++ b/f\n@@ -{at} +{at} @@\n-a\n+{new}\n"
            )
        };
        let earlier = patch("aa", 1, "b");
        for (later, rebased) in [(patch("bb", 9, "b"), vec![]), (patch("bb", 9, "c"), vec!["f"])] {
            let patches = [&earlier, &later].map(|patch| Patch::parse(patch.as_bytes()).unwrap());
            let between = Interdiff::between(patches[0].files(), patches[1].files());
            assert_eq!(Vec::from_iter(between.whole), rebased);
            assert_eq!(between.files.len(), rebased.len());
        }
    }
}
