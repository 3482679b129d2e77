//! Putting Crewline into clients' settings, and taking it out again.
//!
//! Each client's module says what its files should hold. Everything is planned before anything is
//! changed, so a dry run is the same plan, and a refusal leaves every file as it was.

pub(crate) mod json_list;
pub(crate) mod plugin;
mod record;

use std::fs;
use std::path::{Path, PathBuf};

use crewline_protocol::ops::{OpName, ToolSet};
use crewline_protocol::{ClientKind, Code, Error, Result};
use serde::Serialize;

pub(crate) use self::record::Record;
use crate::clients;
use crate::doctor::{Check, Examination};
use crate::files::{follow_links, read_optional, write_private};
use crate::process::{self, Info, Vars};
use crate::signs::Signs;
use crate::{Home, folder};

/// The clients that can be installed to.
pub const CLIENTS: [ClientKind; 5] = [
    ClientKind::ClaudeCode,
    ClientKind::Codex,
    ClientKind::Gemini,
    ClientKind::Opencode,
    ClientKind::Zcode,
];

/// How a model is to use Crewline.
pub fn guide() -> &'static str {
    plugin::GUIDE.1.split_once("\n---\n\n").map_or(plugin::GUIDE.1, |(_, body)| body)
}

/// The tools that a model may call without asking. None starts or stops an agent.
pub(crate) fn granted_tools() -> impl Iterator<Item = OpName> {
    let tools = OpName::tools(&[ToolSet::Core, ToolSet::Workers, ToolSet::Tasks]);
    tools.filter(|op| !matches!(op, OpName::SpawnAgent | OpName::StopAgent))
}

/// The skill that tells a model how to use Crewline.
pub(crate) fn skill(name: &str) -> String {
    plugin::GUIDE.1.replacen("name: agents", &format!("name: {name}"), 1)
}

/// How Crewline is put into one client.
pub(crate) struct Setup {
    pub config_dir: fn(&Vars) -> Option<PathBuf>,
    pub with_crewline: fn(&Path, &Installer) -> Result<Vec<Wanted>>,
    pub without_crewline: fn(&Path, WasMade) -> Result<Vec<Wanted>>,
    /// A file that every install has, by whose time a window is known to be older.
    pub marker: fn(&Path) -> PathBuf,
    pub is_window: fn(&Info) -> bool,
    /// Without one the client is known only from its documentation, and its use is not followed.
    pub tested_version: Option<&'static str>,
    /// What `doctor` checks beyond what it does for every client.
    pub examine: fn(&Examination) -> Vec<Check>,
}

/// What a file says that is wholly Crewline's.
pub(crate) const SIGNATURE: &str = "Written by `crewline install`.";

/// Whether a file is Crewline's, if it is there.
pub(crate) fn is_signed(path: &Path) -> Result<Option<bool>> {
    Ok(read_optional(path)?.map(|text| text.contains(SIGNATURE)))
}

/// Says whether `install` made the file at a relative path.
pub(crate) type WasMade<'a> = &'a dyn Fn(&Path) -> bool;

pub(crate) fn setup(client: ClientKind) -> Result<&'static Setup> {
    let known = clients::facts(client).map(|facts| &facts.setup);
    known
        .or((client == ClientKind::Zcode).then_some(&clients::zcode::SETUP))
        .ok_or_else(|| Error::new(Code::UnknownClient, format!("{client} cannot be installed to")))
}

/// A variable that is set to something.
pub(crate) fn var<'a>(vars: &'a Vars, name: &str) -> Option<&'a str> {
    vars.get(name).map(String::as_str).filter(|value| !value.is_empty())
}

pub struct Installer {
    pub home: Home,
    /// The path by which clients are to run Crewline.
    pub program: String,
    /// The person's variables, which say where each client keeps its settings.
    pub vars: Vars,
}

/// What a file should hold. `None` is that it should not be there.
pub(crate) type Wanted = (PathBuf, Option<String>);

#[derive(Debug, Serialize)]
pub struct Plan {
    pub client: ClientKind,
    pub changes: Vec<Change>,
    #[serde(skip)]
    pub(crate) dir: PathBuf,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub path: PathBuf,
    pub action: Action,
    #[serde(skip)]
    text: Option<String>,
}

crewline_protocol::words! {
    pub enum Action { Create = "create", Update = "update", Remove = "remove" }
}

/// A window that is open now, and has read its settings already.
#[derive(Debug, Serialize)]
pub struct OpenWindow {
    pub client: ClientKind,
    pub pid: u32,
    pub cwd: PathBuf,
    #[serde(skip)]
    pub(crate) started_ms: i64,
}

impl Installer {
    /// Whether the client's program or its settings are on this machine.
    pub fn finds(&self, client: ClientKind) -> bool {
        config_dir(client, &self.vars).is_ok_and(|dir| dir.is_dir())
            || self.on_path(client.label().as_str()).is_some()
    }

    /// The arguments with which a client is to run one of Crewline's commands.
    pub(crate) fn args(&self, command: &str) -> Vec<String> {
        let home = (!self.home.is_usual())
            .then(|| ["--home".into(), self.home.path().to_string_lossy().into()]);
        [command.to_owned()].into_iter().chain(home.into_iter().flatten()).collect()
    }

    pub(crate) fn on_path(&self, program: &str) -> Option<PathBuf> {
        crate::files::on_path(self.vars.get("PATH")?, program)
    }

    pub fn plan_install(&self, client: ClientKind) -> Result<Plan> {
        let dir = config_dir(client, &self.vars)?;
        let wanted = (setup(client)?.with_crewline)(&dir, self)?;
        Plan::new(client, dir, wanted)
    }

    /// A plan for where the client's settings are now, and for wherever else it was installed.
    pub fn plan_uninstall(&self, client: ClientKind) -> Result<Vec<Plan>> {
        let record = Record::load(&self.home)?;
        let mut dirs = vec![config_dir(client, &self.vars)?];
        let elsewhere = record
            .dirs_of(client)
            .filter(|dir| folder::resolved(dir) != folder::resolved(&dirs[0]));
        dirs.extend(elsewhere.map(Path::to_owned).collect::<Vec<_>>());
        let plan = |dir: PathBuf| {
            let wanted =
                (setup(client)?.without_crewline)(&dir, &|file| record.made(client, file))?;
            Plan::new(client, dir, wanted)
        };
        dirs.into_iter().map(plan).collect()
    }

    pub fn install(&self, plan: &Plan) -> Result<()> {
        // Recorded first, so that an install which is cut short can still be undone.
        let mut record = Record::load(&self.home)?;
        let new = plan.changes.iter().flat_map(|change| change.path.ancestors());
        record.add(plan.client, &plan.dir, new.filter(|path| path.symlink_metadata().is_err()));
        record.save(&self.home)?;
        if !plan.changes.is_empty() {
            Signs::of(&self.home).forget(plan.client);
        }
        plan.changes.iter().try_for_each(Change::make)
    }

    /// Carries out all the plans for one client.
    pub fn uninstall(&self, client: ClientKind, plans: &[Plan]) -> Result<()> {
        let mut record = Record::load(&self.home)?;
        for plan in plans {
            for change in &plan.changes {
                change.make()?;
                let is_ours = |dir: &&Path| match dir.strip_prefix(&plan.dir) {
                    Ok(inside) => inside.components().count() > 1 || record.made(client, inside),
                    Err(_) => false,
                };
                // Removing a folder fails, as it should, if anything else is in it.
                change
                    .path
                    .ancestors()
                    .skip(1)
                    .take_while(is_ours)
                    .for_each(|dir| drop(fs::remove_dir(dir)));
            }
        }
        record.remove(client);
        Signs::of(&self.home).forget(client);
        record.save(&self.home)
    }

    pub fn open_windows(&self, client: ClientKind) -> Vec<OpenWindow> {
        let ours = config_dir(client, &self.vars).ok();
        (process::all().into_iter())
            .filter(|info| setup(client).is_ok_and(|setup| (setup.is_window)(info)))
            .filter(|info| config_dir(client, &info.process.vars()).ok() == ours)
            .filter_map(|Info { process, started_ms, .. }| {
                Some(OpenWindow { client, pid: process.pid, cwd: process.cwd()?, started_ms })
            })
            .collect()
    }
}

pub(crate) fn config_dir(client: ClientKind, vars: &Vars) -> Result<PathBuf> {
    let dir = (setup(client)?.config_dir)(vars);
    dir.and_then(|dir| std::path::absolute(dir).ok()).ok_or_else(|| {
        Error::new(
            Code::FileError,
            format!("cannot tell where {} keeps its settings", client.title()),
        )
        .hint("Set HOME.")
    })
}

impl Plan {
    fn new(client: ClientKind, dir: PathBuf, wanted: Vec<Wanted>) -> Result<Self> {
        let mut changes = Vec::new();
        for (path, text) in wanted {
            let action = match (read_optional(&path)?, &text) {
                (now, wanted) if now == *wanted => continue,
                (None, _) => Action::Create,
                (_, None) => Action::Remove,
                _ => Action::Update,
            };
            changes.push(Change { path, action, text });
        }
        Ok(Self { client, changes, dir })
    }
}

impl Change {
    fn make(&self) -> Result<()> {
        let Some(text) = &self.text else {
            return fs::remove_file(follow_links(&self.path))
                .map_err(|cause| Error::file("remove", &self.path, cause));
        };
        let folder = self.path.parent().unwrap_or(&self.path);
        fs::create_dir_all(folder).map_err(|cause| Error::file("create", folder, cause))?;
        write_private(&self.path, text)
    }
}
