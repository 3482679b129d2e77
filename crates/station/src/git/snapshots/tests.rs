//! Snapshots of a real repository. Each test plays agents' turns with shell commands.

use std::fs;
use std::process::Command;

use crewline_protocol::ops::{Loss, Restored};
use crewline_protocol::{Code, Name};
use tempfile::TempDir;

use super::*;
use crate::util::now_ms;

const ANN: AgentId = AgentId(1);
const BOB: AgentId = AgentId(2);
const EDITS: &str = "printf 'ann\\r\\n\\0' >> a.txt; rm gone.txt; mkdir -p new; echo n > 'new/a b'; \
                     chmod +x 'new/a b'; ln -s a.txt link";
/// Prints every file's name, mode and bytes.
const FILES: &str =
    "find . -name .git -prune -o ! -type d -printf '%p %m %l\\n' -exec cksum {} + | sort";

struct Checkout {
    root: TempDir,
    home: Home,
    vars: Vars,
}

impl Checkout {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let (user, path) = (root.path().join("home"), std::env::var("PATH").unwrap());
        fs::create_dir(&user).unwrap();
        fs::create_dir(root.path().join("repo")).unwrap();
        let vars =
            [("HOME", user.to_str().unwrap()), ("PATH", &path), ("GIT_CONFIG_NOSYSTEM", "1")];
        let vars = vars.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let checkout =
            Self { home: Home::locate(Some(user.join(".crewline"))).unwrap(), root, vars };
        checkout.sh(
            "git init -qb main; git config user.name t; git config user.email t@example.com
            echo a > a.txt; echo b > b.txt; echo g > gone.txt; echo '*.log' > .gitignore
            git add .; git commit -qm first",
        );
        checkout
    }

    fn top(&self) -> PathBuf {
        self.root.path().join("repo").canonicalize().unwrap()
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        let ran = Command::new("sh")
            .args(["-ec", script])
            .current_dir(self.top())
            .env_clear()
            .envs(&self.vars)
            .output()
            .unwrap();
        assert!(ran.status.success(), "{script}: {ran:?}");
        String::from_utf8(ran.stdout).unwrap()
    }

    fn store(&self) -> Store<'_> {
        Store::open(&self.home, &self.top(), &self.vars).unwrap().unwrap()
    }

    /// Takes a snapshot, and returns the losses that it shows.
    async fn take(&self, agent: AgentId, occasion: Occasion) -> Vec<Loss> {
        let mut store = self.store();
        store.take(&agent.to_string(), occasion, now_ms()).await.unwrap();
        let losses = store.unreported().losses;
        store.mark_reported().unwrap();
        losses
    }

    async fn start(&self, agent: AgentId) {
        assert_eq!(self.take(agent, Occasion::TurnStart { agent, at_ms: now_ms() + 1 }).await, []);
    }

    async fn turn(&self, agent: AgentId, script: &str) -> Vec<Loss> {
        self.start(agent).await;
        self.sh(script);
        self.take(agent, Occasion::TurnEnd).await
    }

    async fn restore(&self, version: Version, only: &[&str], force: bool) -> Result<Restored> {
        self.take(ANN, Occasion::Other).await;
        let only = Vec::from_iter(only.iter().map(|path| self.top().join(path)));
        let restored = self.store().restore(&version, &only, force, now_ms()).await;
        self.take(ANN, Occasion::Restored).await;
        restored
    }

    fn files_of(&self, agent: AgentId) -> Vec<String> {
        self.store().files_changed_by(agent).unwrap().into_iter().collect()
    }
}

fn anns() -> Version {
    Version::LastBy(ANN, Name::from_folder("ann"))
}

#[tokio::test]
async fn each_way_to_discard_edits_is_reported_and_every_byte_comes_back() {
    let tracked = &["a.txt", "gone.txt"][..];
    for (command, lost) in [
        ("git checkout -q -- .", tracked),
        ("git stash -q", tracked),
        ("git reset -q --hard", tracked),
        ("git clean -qfd", &["link", "new/a b"]),
        ("git stash -qu", &["a.txt", "gone.txt", "link", "new/a b"]),
    ] {
        let checkout = Checkout::new();
        assert_eq!(checkout.turn(ANN, EDITS).await, []);
        let before = checkout.sh(FILES);
        let losses = checkout.turn(BOB, command).await;
        let [loss] = &losses[..] else { panic!("{command}: {losses:?}") };
        assert_eq!((&loss.authors[..], &loss.suspects[..]), (&[ANN][..], &[BOB][..]));
        assert_eq!(loss.lost.files, lost, "{command}");

        // The notice wakes Ann, so her last turn comes after the loss.
        checkout.turn(ANN, "true").await;
        let after = checkout.sh(FILES);
        let restored = checkout.restore(anns(), &[], false).await.unwrap();
        assert_eq!((restored.files, checkout.sh(FILES)), (loss.lost.files.clone(), before));
        assert_eq!(checkout.files_of(ANN).len(), 4);
        checkout.restore(Version::Snapshot(restored.undo.unwrap()), &[], false).await.unwrap();
        assert_eq!(checkout.sh(FILES), after, "{command}");
    }
}

#[tokio::test]
async fn commits_switches_and_own_reverts_raise_no_alarm() {
    for (agent, command) in [
        (BOB, "git add -A; git commit -qm all"),
        (BOB, "echo more >> a.txt; git add -A; git commit -qm all"),
        (BOB, "git switch -qc other"),
        (BOB, "git switch -qc other; git add -A; git commit -qm all; git switch -q main"),
        (BOB, "git stash -qu; git stash pop -q"),
        (ANN, "git checkout -q -- .; git clean -qfd"),
    ] {
        let checkout = Checkout::new();
        checkout.turn(ANN, EDITS).await;
        assert_eq!(checkout.turn(agent, command).await, [], "{command}");
        let is_uncommitted = !checkout.sh("git status --porcelain").is_empty();
        assert_eq!(checkout.files_of(ANN).len(), if is_uncommitted { 4 } else { 0 }, "{command}");
    }
}

#[tokio::test]
async fn the_persons_own_revert_raises_no_alarm_and_can_be_restored() {
    let checkout = Checkout::new();
    checkout.turn(ANN, "echo ann >> a.txt").await;
    checkout.sh("git checkout -q -- .");
    assert_eq!(checkout.turn(BOB, "true").await, []);
    assert_eq!(checkout.restore(anns(), &[], false).await.unwrap().files, ["a.txt"]);
}

#[tokio::test]
async fn overlapping_turns_have_an_unknown_author() {
    let checkout = Checkout::new();
    checkout.start(BOB).await;
    checkout.turn(ANN, "echo either >> a.txt").await;
    checkout.take(BOB, Occasion::TurnEnd).await;
    let losses = checkout.turn(BOB, "git checkout -q -- .").await;
    assert_eq!(losses[0].authors, [ANN, BOB]);
}

#[tokio::test]
async fn a_loss_just_before_the_turns_first_snapshot_is_that_turns() {
    let checkout = Checkout::new();
    checkout.turn(ANN, "echo ann >> a.txt").await;
    let at_ms = files::changed_at_ms(&checkout.top(), "a.txt");
    checkout.sh("git checkout -q -- .");
    let losses = checkout.take(BOB, Occasion::TurnStart { agent: BOB, at_ms }).await;
    assert_eq!(losses[0].suspects, [BOB]);
}

#[tokio::test]
async fn newer_edits_need_force_and_that_can_be_undone() {
    for newer in ["echo bob > a.txt", "echo bob > a.txt; git commit -qm bob a.txt"] {
        let checkout = Checkout::new();
        checkout.turn(ANN, "echo ann >> a.txt; echo ann >> b.txt").await;
        checkout.turn(BOB, "git checkout -q -- .").await;
        checkout.turn(BOB, newer).await;
        let error = checkout.restore(anns(), &[], false).await.unwrap_err();
        assert_eq!(
            (error.code, checkout.sh("cat a.txt b.txt")),
            (Code::NewerEdits, "bob\nb\n".into())
        );

        checkout.restore(anns(), &["x/../b.txt"], false).await.unwrap();
        let undo = checkout.restore(anns(), &[], true).await.unwrap().undo.unwrap();
        assert_eq!(checkout.sh("cat a.txt b.txt"), "a\nann\nb\nann\n");
        checkout.restore(Version::Snapshot(undo), &[], false).await.unwrap();
        assert_eq!(checkout.sh("cat a.txt"), "bob\n");
    }
}

#[tokio::test]
async fn restore_follows_no_link_out_of_the_checkout() {
    let checkout = Checkout::new();
    checkout.turn(ANN, "mkdir new; echo ann > new/file").await;
    checkout.turn(BOB, "rm -r new; ln -s ../home new").await;
    assert_eq!(checkout.restore(anns(), &[], true).await.unwrap_err().code, Code::NewerEdits);
    assert!(!checkout.root.path().join("home/file").exists());
}

#[tokio::test]
async fn the_repository_is_untouched_and_a_rebase_and_gc_lose_nothing() {
    let checkout = Checkout::new();
    checkout
        .sh("git config filter.x.clean 'touch ../filtered; cat'; git config filter.x.required true
        echo 'b.txt filter=x' > .git/info/attributes");
    let git_files = "find .git -type f -exec cksum {} + | sort";
    let before = checkout.sh(git_files);
    checkout.turn(ANN, &format!("{EDITS}; echo c > b.txt; echo secret > ignored.log")).await;
    assert_eq!(checkout.sh(git_files), before);
    assert!(!checkout.root.path().join("filtered").exists());

    let files = checkout.sh(&format!("rm ignored.log .git/info/attributes; {FILES}"));
    checkout.sh("git reset -q --hard; git clean -qfd; git rebase -q --root --force-rebase --reset-author-date
        git commit -q --amend -m other; git reflog expire --expire=now --all; git gc -q --prune=now");
    let id = checkout.store().list()[0].id();
    checkout.restore(Version::Snapshot(id), &[], false).await.unwrap();
    assert_eq!(checkout.sh(FILES), files);
}

#[tokio::test]
async fn a_huge_file_a_nested_repository_and_an_odd_name_are_skipped_and_named() {
    let checkout = Checkout::new();
    checkout
        .turn(
            ANN,
            "truncate -s 10G huge; git init -q nested; touch nested/x \"$(printf '\\377')\" small",
        )
        .await;
    let kept = checkout.store().list()[0].clone();
    assert_eq!(
        (kept.files, kept.skipped),
        (1, ["nested/", "\u{fffd}", "huge"].map(String::from).into())
    );
    checkout.turn(BOB, "rm huge small").await;
    let restored = checkout.restore(anns(), &[], false).await.unwrap();
    assert_eq!((restored.files, restored.skipped), (vec!["small".into()], vec!["huge".into()]));
}

#[tokio::test]
async fn old_snapshots_and_their_files_are_deleted() {
    let (checkout, now) = (Checkout::new(), now_ms());
    let mut store = checkout.store();
    let stored = |store: &Store| fs::read_dir(store.dir.join(files::BLOBS)).unwrap().count();
    for round in 0..=pruning::MAX_SNAPSHOTS {
        fs::write(checkout.top().join("a.txt"), round.to_string()).unwrap();
        store.take("", Occasion::TurnStart { agent: ANN, at_ms: now }, now).await.unwrap();
    }
    assert_eq!((store.list().len(), stored(&store)), (150, 150));
    store.take("", Occasion::Other, now + MAX_AGE.as_millis() as i64 + 1).await.unwrap();
    assert_eq!((store.list().len(), stored(&store)), (1, 1));
}

#[tokio::test]
async fn only_the_latest_loss_comes_back_even_after_its_author_has_edited_again() {
    let checkout = Checkout::new();
    checkout.turn(ANN, "echo unwanted >> b.txt").await;
    checkout.sh("git checkout -q -- .");
    checkout.turn(BOB, "true").await;
    checkout.turn(ANN, "echo wanted >> a.txt; touch new").await;
    checkout.turn(BOB, "git checkout -q -- .").await;
    checkout.turn(BOB, "git clean -qf").await;
    checkout.turn(ANN, "echo partly >> a.txt").await;
    assert_eq!(checkout.restore(anns(), &[], true).await.unwrap().files, ["a.txt", "new"]);
    assert_eq!(checkout.sh("cat a.txt"), "a\nwanted\n");
    assert_eq!(checkout.restore(anns(), &["b.txt"], false).await.unwrap().files, ["b.txt"]);
}

#[tokio::test]
async fn restore_does_not_write_through_a_link_that_it_has_restored() {
    let checkout = Checkout::new();
    for made in ["ln -s ../home new", "mkdir new; echo ann > new/file"] {
        checkout.turn(ANN, made).await;
        checkout.turn(BOB, "git clean -qfd").await;
    }
    checkout.restore(anns(), &["new"], true).await.unwrap_err();
    assert!(!checkout.root.path().join("home/file").exists());
}

#[tokio::test]
async fn watching_a_turn_neither_hides_its_snapshot_nor_pushes_out_others() {
    let checkout = Checkout::new();
    checkout.turn(BOB, "echo bob > b.txt").await;
    checkout.start(ANN).await;
    for edit in 0..=pruning::MAX_LOOKS {
        checkout.sh(&format!("echo {edit} >> a.txt"));
        checkout.take(ANN, Occasion::Other).await;
    }
    checkout.take(ANN, Occasion::TurnEnd).await;
    let authors = Vec::from_iter(checkout.store().list().iter().map(|it| it.label.agent()));
    assert_eq!(authors, [vec![Some(BOB)], vec![None; 14], vec![Some(ANN)]].concat());
}
