//! `migrate`: permanently importing both of tmux-team's stores.

use std::path::Path;

use crewline_protocol::ops::{Identify, Migrate, Migrated, MigratedAgent, PaneNaming};
use crewline_protocol::{Code, Config, Error, Key, Name, Result};
use serde_json::{Map, Value};

use super::TmuxTeam;
use super::stores::{self, CONFIG, Entry, FILE, File, OPTION};
use crate::home::{config, folder};
use crate::seats::Requester;
use crate::sys::files::write_private;
use crate::tmux::{Pane, Server};

/// An agent in either store.
struct Found {
    entry: Entry,
    scope: Scope,
    pane: Option<Pane>,
    source: &'static str,
}

#[derive(Clone, PartialEq)]
enum Scope {
    Folder(String),
    Team(String),
}

impl Scope {
    /// Returns a key that is the same for all folders of one team.
    fn key(&self) -> String {
        match self {
            Self::Folder(path) => folder::of(path.as_ref()).root,
            Self::Team(name) => Name::from_folder(name).key(),
        }
    }

    fn of(&self, owner: &Requester) -> Requester {
        let mut requester = owner.clone();
        match self {
            Self::Folder(path) => requester.acting.folder = Some(folder::of(path.as_ref())),
            Self::Team(name) => requester.team = Some(Name::from_folder(name).to_string()),
        }
        requester
    }
}

impl TmuxTeam {
    pub(crate) async fn migrate(&self, requester: &Requester, input: Migrate) -> Result<Migrated> {
        let (dry_run, owner) = (input.dry_run == Some(true), requester.as_owner());
        // Read the file first, so that a malformed file fails before anything has changed.
        let path = stores::find(requester.context.cwd.as_ref());
        let mut file = path.as_deref().map(stores::read).transpose()?.unwrap_or_default();
        let (notes, skipped) = (std::mem::take(&mut file.notes), std::mem::take(&mut file.skipped));
        let mut done = Migrated { dry_run, notes, skipped, ..Migrated::default() };
        let is_config_whole = !done.skipped.iter().any(|why| why.starts_with(CONFIG));

        let (mut found, mut options) = (Vec::new(), Vec::new());
        // If no tmux server is running, only the file is migrated.
        for listed in Server::of(&requester.context).panes().await.unwrap_or_default() {
            if let Some(pane) = listed.pane.filter(|it| {
                !listed.tmux_team.is_empty() && !options.iter().any(|(seen, _)| seen == it)
            }) {
                let before = done.skipped.len();
                found.extend(in_option(&pane, &listed.tmux_team, &mut done));
                options.push((pane, done.skipped.len() == before));
            }
        }
        if path.is_none() && options.is_empty() {
            return Err(Error::new(
                Code::NothingToMigrate,
                format!("there is no {FILE} here, and no pane has {OPTION}"),
            ));
        }
        let here = match &requester.team {
            Some(team) => Scope::Team(team.clone()),
            None => Scope::Folder(requester.context.cwd.clone()),
        };
        for entry in file.entries.clone() {
            let is_same = |it: &Found| {
                it.scope.key() == here.key()
                    && it.entry.name.to_lowercase() == entry.name.to_lowercase()
            };
            if let Some(first) = found.iter().find(|it| is_same(it)) {
                let name = &entry.name;
                let adds = |own: &Option<String>, first| own.is_some() && own != first;
                if first.source == FILE {
                    let first = &first.entry.name;
                    done.skipped.push(format!("{name}: it differs from {first} only in case"));
                } else if adds(&entry.preamble, &first.entry.preamble)
                    || adds(&entry.remark, &first.entry.remark)
                {
                    done.notes.push(format!(
                        "{name} is in both stores, and its pane's option wins. The file has \
                         another preamble or remark, so its entry is left there."
                    ));
                } else {
                    done.notes
                        .push(format!("{name} is in both stores, and its pane's option wins."));
                    file.fields.shift_remove(name);
                }
                continue;
            }
            let pane = match &entry.pane {
                Some(target) => owner.find_pane(target).await.ok().and_then(|it| it.pane),
                None => None,
            };
            let shares =
                |it: &&Found| pane.is_some() && it.pane == pane && it.scope.key() == here.key();
            if let Some(first) =
                found.iter().find(shares).filter(|_| Name::for_agent(&entry.name).is_ok())
            {
                done.skipped.push(format!("{}: its pane is {}'s", entry.name, first.entry.name));
                continue;
            }
            if pane.is_none() {
                done.notes.push(format!(
                    "{0} has no live pane. `crewline update {0} --pane PANE` gives it one.",
                    entry.name
                ));
            }
            found.push(Found { entry, scope: here.clone(), pane, source: FILE });
        }

        for it in found {
            match self.migrate_one(&owner, &it, dry_run).await {
                Ok(agent) => {
                    done.agents.push(agent);
                    if it.source == FILE {
                        file.fields.shift_remove(&it.entry.name);
                    }
                }
                Err(error) if error.is_outage() => return Err(error),
                Err(error) => {
                    done.skipped.push(format!("{}: {}", it.entry.name, error.message));
                    let from = options
                        .iter_mut()
                        .filter(|(pane, _)| it.source == OPTION && Some(pane) == it.pane.as_ref());
                    from.for_each(|(_, is_whole)| *is_whole = false);
                }
            }
        }
        done.settings =
            file.settings.iter().map(|(key, value)| (key.to_string(), value.clone())).collect();
        if path.is_some() && !dry_run {
            done.notes.extend(self.migrate_settings(&here.of(&owner), &file).await?);
        }
        if input.cleanup == Some(true) {
            if is_config_whole {
                file.fields.shift_remove(CONFIG);
            }
            clean_up(path.as_deref(), file.fields, options, &mut done).await?;
        }
        Ok(done)
    }

    async fn migrate_one(
        &self,
        owner: &Requester,
        found: &Found,
        dry_run: bool,
    ) -> Result<MigratedAgent> {
        let Found { entry, scope, pane, source } = found;
        let name = Name::for_agent(&entry.name)?;
        if !dry_run {
            self.take_entry(&scope.of(owner), entry, pane.clone(), PaneNaming::Migrate).await?;
        }
        // An agent that already has a pane in Crewline keeps that pane.
        let known =
            self.hub.ask_for(&scope.of(owner), Identify { name: Some(name.to_string()) }).await;
        let own = known.ok().and_then(|it| self.panes.registered(&it.pane?));
        let scope = match scope {
            Scope::Folder(path) => folder::checkout(path.as_ref())
                .map_or(path.clone(), |top| top.display().to_string()),
            Scope::Team(name) => Name::from_folder(name).to_string(),
        };
        Ok(MigratedAgent {
            name,
            scope,
            pane: own.or(pane.clone()).map(|it| it.id),
            source: (*source).to_owned(),
        })
    }

    /// Imports the file's settings. Values that the team already has are kept, and a note is
    /// returned for each that differs.
    async fn migrate_settings(&self, scope: &Requester, file: &File) -> Result<Vec<String>> {
        let team = self.hub.ask_for(scope, Identify::default()).await?.team;
        self.seats.fetch_sections().await;
        let mut config = self.seats.config().reload()?.config;
        let section = config.section_of(team.as_str()).to_owned();
        let own = config.teams.remove(&Config::section_key(&section)).unwrap_or_default();
        let new = file.settings.clone().into_iter().filter(|(key, _)| !own.contains_key(key));
        for (key, value) in new.chain([(Key::ReadTmuxTeam, false.into())]) {
            config::edit(&self.seats.config().path, key, Some(&section), Some(&value))?;
        }
        self.seats.config().borrow(&team, Default::default());
        self.seats.config().reload()?;
        let note = |(key, value)| {
            let kept = own.get(key).filter(|kept| *kept != value)?;
            Some(format!("{key} stays {kept}. `crewline config set {key} {value}` changes it."))
        };
        Ok(file.settings.iter().filter_map(note).collect())
    }
}

fn in_option(pane: &Pane, text: &str, done: &mut Migrated) -> Vec<Found> {
    let option = serde_json::from_str::<Value>(text).ok().filter(|option| option["version"] == 1);
    let Some(option) = option else {
        done.skipped.push(format!("{OPTION} of {}: it is not JSON of version 1", pane.id));
        return Vec::new();
    };
    let scopes = |field| option[field].as_object().into_iter().flatten();
    let workspaces = scopes("workspaces").map(|(root, it)| (Scope::Folder(root.clone()), it));
    let teams = scopes("teams").map(|(team, it)| (Scope::Team(team.clone()), it));
    let mut found = Vec::new();
    for (scope, value) in workspaces.chain(teams) {
        match stores::entry(value["name"].as_str().unwrap_or_default(), value, &mut done.notes) {
            Ok(entry) => {
                found.push(Found { entry, scope, pane: Some(pane.clone()), source: OPTION })
            }
            Err(why) => done.skipped.push(format!("{OPTION} of {}: {why}", pane.id)),
        }
    }
    found
}

/// Removes the migrated data from both stores. `left` is the part of the file that was not
/// migrated. A pane's option is removed only if all of it was migrated.
async fn clean_up(
    path: Option<&Path>,
    left: Map<String, Value>,
    options: Vec<(Pane, bool)>,
    done: &mut Migrated,
) -> Result<()> {
    for (pane, _) in options.iter().filter(|(_, is_whole)| *is_whole) {
        if !done.dry_run {
            pane.set_options(&[(OPTION, None)]).await?;
        }
        done.cleaned.push(format!("{OPTION} of {}", pane.id));
    }
    let Some(path) = path else { return Ok(()) };
    done.cleaned.push(path.display().to_string());
    match (done.dry_run, left.is_empty()) {
        (true, _) => Ok(()),
        (false, true) => {
            std::fs::remove_file(path).map_err(|cause| Error::file("remove", path, cause))
        }
        (false, false) => write_private(path, &format!("{:#}\n", Value::Object(left))),
    }
}
