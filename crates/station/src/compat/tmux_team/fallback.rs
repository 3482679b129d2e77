//! Using a `tmux-team.json` that has not been migrated, by borrowing its agents and settings.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crewline_protocol::ops::{DropBorrowed, Identify, OpName, PaneNaming};
use crewline_protocol::{Key, Layer, Name, Result, Source};
use serde_json::Value;

use super::TmuxTeam;
use super::stores::{self, CONFIG, FILE, File};
use crate::git::reader::Git;
use crate::link::wire::Context;
use crate::seats::Requester;
use crate::sys::files::{self, Stamp};
use crate::tmux::Pane;

/// What has been borrowed, keyed by the root of the folder's team.
#[derive(Default)]
pub struct Fallbacks(tokio::sync::Mutex<HashMap<String, Borrowed>>);

struct Borrowed {
    team: Name,
    from: Option<(PathBuf, Stamp)>,
    /// The file that was last found but not used, because it may have come with a clone.
    distrusted: Option<(PathBuf, Stamp)>,
    /// Each agent's pane, if it was found.
    panes: Vec<Option<Pane>>,
    hint: String,
}

impl TmuxTeam {
    /// Syncs the caller's team with its `tmux-team.json`, if any. Returns a hint for the caller.
    pub(crate) async fn borrow_from_tmux_team(
        &self,
        requester: &Requester,
        op: OpName,
        input: &Value,
    ) -> Option<String> {
        let from = stores::find(requester.context.cwd.as_ref())
            .map(|path| (path.clone(), files::stamp(&path)));
        let mut all = self.fallbacks.0.lock().await;
        if from.is_none() && all.is_empty() {
            return None;
        }
        let (owner, root) = (requester.as_owner(), requester.context.folder().root);
        let team = match all.get(&root) {
            Some(last) => last.team.clone(),
            None if from.is_some() => {
                self.hub.ask_for(&owner, Identify::default()).await.ok()?.team
            }
            None => return None,
        };
        let setting = self.seats.config().current().lookup(Key::ReadTmuxTeam, Some(team.as_str()));
        let mut from = from;
        let unread = from.take_if(|_| setting.value != true);
        let mut distrusted = None;
        if let Some((path, _)) = from.as_ref().filter(|_| setting.source == Source::Default) {
            let is_distrusted = match all.get(&root) {
                Some(last) if last.from == from => false,
                Some(last) if last.distrusted == from => true,
                _ => may_be_from_a_clone(path, &requester.context).await,
            };
            distrusted = from.take_if(|_| is_distrusted);
        }
        let is_in_place =
            |pane: &Option<Pane>| pane.as_ref().is_some_and(|pane| pane.root.is_alive());
        if all
            .get(&root)
            .is_none_or(|last| last.from != from || !last.panes.iter().all(is_in_place))
        {
            let mut now =
                Borrowed { team, from, distrusted: None, panes: Vec::new(), hint: String::new() };
            if let Err(error) = self.borrow(&owner, &mut now).await {
                // Keep what was borrowed, so that a typo in the file removes no agent.
                now.hint = format!("{FILE} is not in use: {}. {}", error.message, error.hint);
                now.panes.push(None);
            }
            all.insert(root.clone(), now);
        }
        let now = all.get_mut(&root)?;
        now.distrusted = distrusted;
        if now.distrusted.is_some() {
            return Some(format!(
                "{FILE} is not in use: Git tracks it, so it may name someone else's panes. If it is \
                 yours, run `crewline config set readTmuxTeam true` or `crewline migrate`."
            ));
        }
        match unread {
            Some((path, _)) => self.explain_unread(&path, &now.team, op, input),
            None => now.from.is_some().then(|| now.hint.clone()),
        }
    }

    /// Returns a hint that the file is not being read, if the caller wants something that is in it.
    fn explain_unread(
        &self,
        path: &Path,
        team: &Name,
        op: OpName,
        input: &Value,
    ) -> Option<String> {
        const WHY: &str = "since `migrate` or you turned `readTmuxTeam` off";
        let file = stores::read(path).ok()?;
        if op == OpName::GetConfig {
            let config = self.seats.config().current();
            let differing = (file.settings.iter())
                .filter(|(key, value)| config.lookup(**key, Some(team.as_str())).value != **value);
            let commands = differing.map(|(key, it)| format!(" `crewline config set {key} {it}`"));
            let commands = commands.collect::<Vec<_>>().join(" and");
            let remedy = match commands.is_empty() {
                true => String::new(),
                false => format!(" To use its values, run{commands}."),
            };
            let notice = format!("`{CONFIG}` in {FILE} no longer applies, {WHY}.{remedy}");
            return file.fields.contains_key(CONFIG).then_some(notice);
        }
        let sought = input["to"].as_str().or(input["name"].as_str())?.trim().to_lowercase();
        file.entries.iter().any(|entry| entry.name.to_lowercase() == sought).then(|| {
            format!(
                "{FILE} has that name but is no longer read, {WHY}. Run `crewline migrate` again."
            )
        })
    }

    async fn borrow(&self, owner: &Requester, borrowed: &mut Borrowed) -> Result<()> {
        let file = borrowed.from.as_ref().map(|(path, _)| stores::read(path)).transpose()?;
        let File { entries, settings, mut skipped, .. } = file.unwrap_or_default();
        self.seats.fetch_sections().await;
        self.seats.config().borrow(&borrowed.team, Layer::clone(&settings));
        let keep = entries.iter().filter_map(|entry| Name::parse(&entry.name).ok()).collect();
        self.hub.ask_for(owner, DropBorrowed { keep }).await?;
        for entry in &entries {
            let pane = match &entry.pane {
                Some(target) => owner.find_pane(target).await.ok().and_then(|it| it.pane),
                None => None,
            };
            if pane.is_some() && borrowed.panes.contains(&pane) {
                skipped.push(format!("{}: an earlier name has its pane", entry.name));
            } else if let Err(error) =
                self.take_entry(owner, entry, pane.clone(), PaneNaming::Borrow).await
            {
                skipped.push(format!("{}: {}", entry.name, error.message));
            }
            borrowed.panes.push(pane);
        }
        self.panes.reload().await?;
        let left_out: String = skipped.iter().map(|why| format!(" Left out: {why}.")).collect();
        borrowed.hint =
            format!("{FILE} is in use here. `crewline migrate` imports it permanently.{left_out}");
        Ok(())
    }
}

/// Whether Git tracks the file, in a repository that has a remote.
///
/// Pane ids mean nothing on another machine, so such a file would send mail to unrelated programs.
async fn may_be_from_a_clone(path: &Path, context: &Context) -> bool {
    let git = Git::new(path.parent().unwrap_or(path), context);
    let prints = async |args: &[&str]| {
        git.line(args).await.is_ok_and(|line| line.is_some_and(|line| !line.is_empty()))
    };
    prints(&["ls-files", "--", FILE]).await && prints(&["remote"]).await
}
