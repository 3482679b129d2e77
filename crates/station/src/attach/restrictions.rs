//! The files that the sender's own client has been told not to read.
//!
//! The daemon reads attachments outside that client, so it applies the client's rules itself. A rule
//! that asks first counts as a denial, since nobody is asked here.

use std::path::{Path, PathBuf};

use crewline_protocol::{ClientKind, Result};
use serde_json::Value;
use toml_edit::{DocumentMut, Item};

use super::globs::Globs;
use crate::caller::Origin;
use crate::files::{read_optional, settings_in, split_mark};
use crate::process::{self, Vars};
use crate::wire::Context;
use crate::{config, folder};

/// Bounds a chain of Codex profiles that extend each other in a circle.
const MAX_PROFILES: usize = 16;

/// Empty for a sender that runs under no known client, such as a person at a shell.
#[derive(Default)]
pub struct Restrictions(Option<(ClientKind, Globs)>);

/// Where a client's settings are, and what their relative paths start from.
struct Places {
    vars: Vars,
    home: PathBuf,
    /// The checkout, and the folder that the client runs in.
    projects: Vec<PathBuf>,
    /// The same for the client's own checkout, when its model has moved to another worktree.
    sources: Vec<PathBuf>,
}

impl Restrictions {
    /// Those of the nearest client above the process `pid`, for the checkout at `top`.
    pub fn of(pid: Option<u32>, top: &Path, context: &Context) -> Result<Self> {
        let mut ancestors = pid.into_iter().flat_map(process::lineage).skip(1);
        let (client, process) = match ancestors.find_map(|it| Origin::of_client(&it, context)) {
            Some(Origin::Claude(process)) => (ClientKind::ClaudeCode, process),
            Some(Origin::Codex(process)) => (ClientKind::Codex, process),
            Some(Origin::Gemini(process)) => (ClientKind::Gemini, process),
            Some(Origin::Opencode(process)) => (ClientKind::Opencode, process),
            _ => return Ok(Self::default()),
        };
        // Codex's shared daemon runs in no project, and starts each bridge in its thread's folder.
        let cwd = process.cwd().filter(|_| client != ClientKind::Codex);
        let places = Places::new(process.vars(), &cwd.unwrap_or(context.cwd.clone().into()), top);
        let globs = match client {
            ClientKind::ClaudeCode => claude(&places)?,
            ClientKind::Codex => codex(&places)?,
            ClientKind::Gemini => gemini(&places)?,
            _ => opencode(&places)?,
        };
        Ok(Self(Some((client, globs))))
    }

    /// Why the file at this absolute path may not be sent, if it may not.
    pub fn check(&self, path: &Path) -> Option<String> {
        let (client, globs) = self.0.as_ref()?;
        globs.denies(path).then(|| format!("{}'s settings do not let it be read", client.title()))
    }
}

impl Places {
    fn new(vars: Vars, cwd: &Path, top: &Path) -> Self {
        let cwd = folder::resolved(cwd);
        let own_top = folder::checkout(&cwd).unwrap_or(cwd.clone());
        let same_place = top.join(cwd.strip_prefix(&own_top).unwrap_or(Path::new("")));
        let home = folder::resolved(vars.get("HOME").map_or("/", String::as_str).as_ref());
        Self { vars, home, projects: vec![top.to_owned(), same_place], sources: vec![own_top, cwd] }
    }

    fn config_dir(&self, var: &str, usual: &str) -> PathBuf {
        let given = self.vars.get(var).filter(|dir| !dir.is_empty());
        given.map_or(self.home.join(usual), PathBuf::from)
    }

    /// Each folder that can hold a project's settings, with the folder that those then apply to.
    fn project_dirs(&self) -> impl Iterator<Item = (&PathBuf, &PathBuf)> {
        self.sources.iter().zip(&self.projects).chain(self.projects.iter().zip(&self.projects))
    }
}

/// `permissions.deny` and `permissions.ask`, of the form `Read(PATTERN)`.
fn claude(places: &Places) -> Result<Globs> {
    let dir = places.config_dir("CLAUDE_CONFIG_DIR", ".claude");
    let mut files = vec![(dir.join("settings.json"), &dir)];
    for (source, project) in places.project_dirs() {
        let names = [".claude/settings.json", ".claude/settings.local.json"];
        files.extend(names.map(|name| (source.join(name), project)));
    }
    let mut globs = Globs::default();
    for (file, anchor) in files {
        let settings = settings_in(&file)?;
        let lists = ["deny", "ask"].map(|list| settings["permissions"][list].as_array());
        let rules = lists.into_iter().flatten().flatten().filter_map(Value::as_str);
        for pattern in rules.filter_map(|rule| rule.strip_prefix("Read(")?.strip_suffix(')')) {
            globs.add_claude_rule(pattern, &places.home, anchor, &places.projects);
        }
    }
    Ok(globs)
}

/// The `filesystem` entries of the `default_permissions` profile, and of those that it extends.
fn codex(places: &Places) -> Result<Globs> {
    let own = places.config_dir("CODEX_HOME", ".codex").join("config.toml");
    let of_projects = places.project_dirs().map(|(source, _)| source.join(".codex/config.toml"));
    let mut documents = Vec::new();
    for file in [own].into_iter().chain(of_projects) {
        let text = read_optional(&file)?.unwrap_or_default();
        documents
            .push(text.parse::<DocumentMut>().map_err(|cause| config::not_toml(&file, &cause))?);
    }
    let profiles = |name: &str| {
        Vec::from_iter(documents.iter().filter_map(|it| it.get("permissions")?.get(name)))
    };
    let default = documents.iter().rev().find_map(|it| it.get("default_permissions")?.as_str());
    let extended =
        |name: &&str| profiles(name).iter().rev().find_map(|it| it.get("extends")?.as_str());
    let names = Vec::from_iter(std::iter::successors(default, extended).take(MAX_PROFILES));

    let mut entries = Vec::new();
    for profile in names.into_iter().rev().flat_map(profiles) {
        for (key, item) in table_entries(profile.get("filesystem")) {
            let bases = match key.strip_prefix("~/") {
                Some(rest) => vec![places.home.join(rest)],
                None if key.ends_with("_roots") && key.starts_with(':') => places.projects.clone(),
                None => vec![PathBuf::from(key)],
            };
            let nested = table_entries(Some(item)).map(|(path, item)| (path, item.as_str()));
            for (path, access) in nested.chain([("", item.as_str())]) {
                let paths = bases.iter().filter(|it| it.is_absolute()).map(|it| it.join(path));
                entries.extend(
                    access
                        .into_iter()
                        .flat_map(|access| paths.clone().map(move |path| (path, access))),
                );
            }
        }
    }
    // The most specific entry decides. One that covers the whole checkout yields to the workspace.
    entries.sort_by_key(|(path, _)| path.components().count());
    let mut globs = Globs::default();
    for (path, access) in entries.iter().filter(|it| !places.projects[0].starts_with(&it.0)) {
        let is_denied = ["deny", "none"].contains(access);
        match path.strip_prefix(&places.projects[0]) {
            Ok(inside) => globs.add(&places.projects[0], &inside.to_string_lossy(), is_denied),
            Err(_) => globs.add("/".as_ref(), &path.to_string_lossy(), is_denied),
        }
    }
    Ok(globs)
}

fn table_entries(item: Option<&Item>) -> impl Iterator<Item = (&str, &Item)> {
    item.and_then(Item::as_table_like).into_iter().flat_map(|table| table.iter())
}

/// `.geminiignore`.
fn gemini(places: &Places) -> Result<Globs> {
    let mut globs = Globs::default();
    for (source, project) in places.project_dirs() {
        let text = read_optional(&source.join(".geminiignore"))?.unwrap_or_default();
        let lines = split_mark(&text).1.lines().map(str::trim);
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let excepted = line.strip_prefix('!');
            globs.add_like_git(project, excepted.unwrap_or(line), excepted.is_none());
        }
    }
    Ok(globs)
}

/// The patterns under `permission.read`.
fn opencode(places: &Places) -> Result<Globs> {
    let dir = places.config_dir("XDG_CONFIG_HOME", ".config").join("opencode");
    let of_projects = places.project_dirs().flat_map(|(it, _)| [it.clone(), it.join(".opencode")]);
    let mut files = vec![dir.join("config.json")];
    for dir in [dir].into_iter().chain(of_projects) {
        files.extend(["opencode.json", "opencode.jsonc"].map(|name| dir.join(name)));
    }
    files.extend(places.vars.get("OPENCODE_CONFIG").map(PathBuf::from));
    let mut globs = Globs::default();
    for file in files {
        let settings = settings_in(&file)?;
        for (pattern, action) in settings["permission"]["read"].as_object().into_iter().flatten() {
            // Asking before every read names no file as private.
            let is_denied = action == "deny" || action == "ask" && pattern != "*";
            let in_home = pattern.strip_prefix("~/").map(|rest| places.home.join(rest));
            let in_home = in_home.as_deref().map(Path::to_string_lossy);
            globs.add_wildcard(
                &places.projects[0],
                in_home.as_deref().unwrap_or(pattern),
                is_denied,
            );
        }
    }
    Ok(globs)
}
