//! For any plan, the last step sees the files that `diff` gives and that `apply` leaves.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::{contents::ROT13, *};

/// `BRIDGE_TEST_PLANS` asks for more.
const PLANS: u64 = 8;
const NAMES: [&str; 7] = ["a", "b", "c.rot", "d/e", "d/f.rot", "d", "g h"];

/// Every file with its kind and content, as a person in that folder would find it.
const LIST: &str = r#"find . -name .git -prune -o ! -type d -print | LC_ALL=C sort | while read -r file; do
    if [ -L "$file" ]; then echo "$file -> $(readlink "$file")"
    else echo "$file $(find "$file" -perm -u+x) $(cksum <"$file")"; fi
done"#;

/// Settles each conflict by keeping both sides. A filtered file has had its markers filtered too.
const RESOLVE: &str = r#"find . -name .git -prune -o -name '*~*' -exec rm -rf {} +
    grep -rlE --exclude-dir=.git '^(<{7}|>{7})' . | while read -r file; do
        grep -avE '^(<{7}|={7}|>{7})' "$file" >"$TMPDIR/kept"; cat "$TMPDIR/kept" >"$file"
    done"#;

fn change(random: &mut StdRng) -> String {
    let name = *NAMES.choose(random).unwrap();
    let other = *NAMES.choose(random).unwrap();
    let mark = random.random_range(100..1000);
    let clear =
        |name: &str| format!("[ -d d ] && [ ! -L d ] || rm -f d; rm -rf '{name}'; mkdir -p \"$(dirname '{name}')\"");
    let if_plain = |deed: String| format!("if [ -f '{name}' ] && [ ! -L '{name}' ]; then {deed}; fi");
    match random.random_range(0..9) {
        0 => format!("{}; seq {mark} {} >'{name}'", clear(name), mark + 20),
        1 => format!("rm -rf '{name}'"),
        2 => if_plain(format!("mv '{name}' \"$TMPDIR/moved\"; {}; mv \"$TMPDIR/moved\" '{other}'", clear(other))),
        3 => format!("{}; ln -s target-{mark} '{name}'", clear(name)),
        4 => if_plain(format!("chmod +x '{name}'")),
        5 => format!("{}; printf '\\0{mark}' >'{name}'", clear(name)),
        _ => {
            let line = random.random_range(1..20);
            if_plain(format!("sed '{line}s/$/ edit {mark}/' '{name}' >\"$TMPDIR/new\"; cat \"$TMPDIR/new\" >'{name}'"))
        }
    }
}

fn steps(random: &mut StdRng) -> Vec<Value> {
    let mut steps = Vec::new();
    let count = random.random_range(3..8);
    for number in 0..count {
        let mut script = vec![r#"sh "$OUT/resolve""#.to_owned(), change(random), change(random)];
        // The owner commits while the plan runs, and the second clone may or may not hear of it.
        if random.random_ratio(1, 3) {
            let commit = format!("cd \"$OUT/root\"; {}; git add -A; git commit -qm Meanwhile", change(random));
            let pull = if random.random() { "git -C ../clone pull -q" } else { "true" };
            script.push(format!("(flock 9; {commit}; {pull}) 9>\"$OUT/lock\" >/dev/null 2>&1"));
        }
        let after: Vec<String> =
            (0..number).filter(|_| random.random_ratio(2, 5)).map(|other| format!("s{other}")).collect();
        let worker = *["near", "far"].choose(random).unwrap();
        let instructions = format!("Run: {}", script.join("; "));
        steps.push(json!({"key": format!("s{number}"), "title": format!("Step {number}"), "instructions": instructions, "assigned_to": worker, "depends_on": after}));
    }
    let all: Vec<String> = (0..count).map(|number| format!("s{number}")).collect();
    let instructions = r#"Run: sh "$OUT/resolve"; sh "$OUT/list" >"$OUT/seen""#;
    steps.push(
        json!({"key": "last", "title": "Last", "instructions": instructions, "assigned_to": "near", "depends_on": all}),
    );
    steps
}

#[tokio::test]
async fn the_last_step_diff_and_apply_agree() {
    let site = Site::new().await;
    site.write("out/list", LIST);
    site.write("out/resolve", RESOLVE);
    site.sh(&format!(
        "{ROT13}; mkdir d; for file in a b c.rot d/e d/f.rot; do seq 20 | sed \"s|^|$file |\" >$file; done
        git add .; git commit -qm Files; git tag start; git clone -q . ../clone"
    ))
    .await;
    let _near = site.hire_obedient("near", "", "--root root").await;
    let _far = site.hire_obedient("far", "", "--root clone").await;
    for seed in 0..std::env::var("BRIDGE_TEST_PLANS").map_or(PLANS, |count| count.parse().unwrap()) {
        println!("seed {seed}");
        let plan = json!({"title": "Random", "steps": steps(&mut StdRng::seed_from_u64(seed))});
        let plan = site.room.owner().call("submit_plan", plan).await;
        for step in plan["steps"].items() {
            let ended = site.outcome(&step.id()).await;
            assert_eq!(ended["status"], "completed", "{}", ended["failure"]);
        }
        site.room.cli(&format!("approve {}", plan.id())).await;

        let mut diff = site.room.command(&format!("diff {} --repo root", plan.id()));
        site.equip(diff.stdout(File::create(site.path("plan.patch")).unwrap()));
        assert!(diff.status().await.unwrap().success());
        site.sh("rm -rf ../fresh; git clone -q . ../fresh; cd ../fresh; git apply --allow-empty --cached ../plan.patch
            git commit -q --allow-empty -m Plan; git clean -qfd; git reset -q --hard
            git ls-files -z '*.rot' | xargs -0 rm -f; git reset -q --hard; sh ../out/list >../diffed")
            .await;
        assert_eq!(site.read("diffed"), site.read("out/seen"));

        let applied = site.apply(&plan.id(), "root").await;
        assert!(applied.stderr.is_empty() || applied.stderr.contains("nothing to apply"), "{applied:?}");
        site.sh("sh ../out/list >../applied; for at in . ../clone; do git -C $at reset -q --hard start; git -C $at clean -qfd; done").await;
        assert_eq!(site.read("applied"), site.read("out/seen"));
    }
}
