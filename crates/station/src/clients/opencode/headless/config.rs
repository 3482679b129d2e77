//! The user's opencode config files, and Crewline's overrides of them.

use std::fs;
use std::path::{Path, PathBuf};

use crewline_protocol::{Code, Error, Result};
use serde_json::{Value, json};

use super::super::Flavor;
use crate::client::headless::Binding;
use crate::client::headless::adapter::merge;
use crate::client::headless::turn_log::{items, text};
use crate::client::setup::yaml_entry;
use crate::home::folder;
use crate::sys::files::{parse_settings, read_optional, settings_in, split_mark};
use crate::sys::process::{Vars, var};

/// The end of the name of the variable that holds a layer of config.
pub const CONTENT: &str = "CONFIG_CONTENT";
/// The keys by which a config starts programs or loads code.
const CODE_KEYS: [&str; 5] = ["mcp", "plugin", "plugins", "lsp", "formatter"];
/// The names of instruction files. opencode uses the first name that it finds.
const INSTRUCTION_FILES: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "CONTEXT.md"];

/// opencode's config layers. Each overrides the one before.
pub struct OpencodeConfig {
    flavor: &'static Flavor,
    global: Value,
    project: Value,
    /// `~/.opencode` and `OPENCODE_CONFIG_DIR`.
    extra: Value,
    /// `OPENCODE_CONFIG_CONTENT`, which is also the only way for Crewline to add settings.
    content: Value,
    /// The part of `project` that the agent's worktree lacks.
    missing_from_worktree: Value,
    /// The agent's folder and those above it, up to the top of its checkout.
    folders: Vec<PathBuf>,
}

impl OpencodeConfig {
    pub fn read(flavor: &'static Flavor, binding: &Binding, vars: &Vars) -> Result<Self> {
        let (cwd, home) = (&binding.cwd, Path::new(var(vars, "HOME").unwrap_or_default()));
        let dir = flavor.folder(vars, "XDG_CONFIG_HOME", ".config");
        let mut global = read_files([dir.join("config.json")])?;
        merge(&mut global, read_dir(flavor, &dir)?);
        merge(
            &mut global,
            read_files(var(vars, &flavor.var("CONFIG")).map(|path| cwd.join(path)))?,
        );

        let top = folder::checkout(cwd).unwrap_or_default();
        let folders: Vec<_> = cwd
            .ancestors()
            .take_while(|it| it.starts_with(&top) && *it != home)
            .map(Path::to_owned)
            .collect();
        let missing = |names: &[&str]| {
            Vec::from_iter(names.iter().filter_map(|it| binding.missing_from_worktree(it)))
        };
        let mut missing_from_worktree = read_files(missing(flavor.config_files))?;
        for dir in missing(flavor.project_dirs) {
            merge(&mut missing_from_worktree, read_dir(flavor, &dir)?);
        }
        let settings_dirs = |folder: &Path| flavor.with_project_dirs(folder).split_off(1);
        let mut project =
            read_files(folders.iter().rev().flat_map(|it| flavor.config_files_in(it)))?;
        for dir in folders.iter().flat_map(|folder| settings_dirs(folder)) {
            merge(&mut project, read_dir(flavor, &dir)?);
        }
        merge(&mut project, missing_from_worktree.clone());

        let mut extra = json!({});
        let named = var(vars, &flavor.var("CONFIG_DIR")).map(|dir| cwd.join(dir));
        for dir in settings_dirs(home).into_iter().chain(named) {
            merge(&mut extra, read_dir(flavor, &dir)?);
        }
        let name = flavor.var(CONTENT);
        let content = parse_settings(var(vars, &name).unwrap_or_default()).map_err(|cause| {
            Error::new(Code::InvalidConfig, format!("{name}: {cause}")).hint("Correct or unset it.")
        })?;
        Ok(Self { flavor, global, project, extra, content, missing_from_worktree, folders })
    }

    /// All of the layers together. Variables are not filled in.
    pub fn merged(&self) -> Value {
        merged([&self.global, &self.project, &self.extra, &self.content])
    }

    /// The [`CONTENT`] layer for an opencode that loads the project's config itself.
    pub fn with_project_loaded(&self) -> Value {
        merged([&without_code(&self.missing_from_worktree), &self.content])
    }

    /// The [`CONTENT`] layer for an opencode whose project config is disabled. It has the
    /// project's settings and instructions but not its programs, and turns the user's own MCP
    /// servers off.
    pub fn with_project_disabled(&self) -> Value {
        let mut content =
            merged([&without_code(&self.project), &without_code(&self.extra), &self.content]);
        let named = self.merged()["instructions"].take();
        let patterns = items(&named).iter().chain(items(&self.project["instructions"])).map(text);
        let is_relative = |it: &&str| !it.starts_with(['/', '~']) && !it.contains("://");
        let mut paths: Vec<_> =
            patterns.filter(is_relative).flat_map(|it| self.in_each_folder(it)).collect();
        let found = INSTRUCTION_FILES.iter().map(|name| self.in_each_folder(name));
        paths.extend(
            found.into_iter().find(|paths| paths.iter().any(|it| it.is_file())).unwrap_or_default(),
        );
        let mut instructions = items(&content["instructions"]).to_vec();
        instructions.extend(paths.iter().map(|path| json!(path)));
        merge(
            &mut content,
            json!({ "instructions": instructions, "lsp": false, "formatter": false }),
        );

        let users = merged([&self.global, &self.extra, &self.content]);
        let mut names =
            Vec::from_iter(users["mcp"].as_object().into_iter().flat_map(|it| it.keys()).cloned());
        // Kilo starts the servers in these files even when the project's config is disabled.
        for file in self
            .flavor
            .project_dirs
            .iter()
            .flat_map(|dir| self.in_each_folder(&format!("{dir}/mcp.json")))
        {
            let servers = settings_in(&file).unwrap_or_default()["mcpServers"].take();
            names.extend(servers.as_object().into_iter().flat_map(|it| it.keys()).cloned());
        }
        for name in names {
            merge(&mut content, json!({ "mcp": { name: { "enabled": false } } }));
        }
        content
    }

    /// Whether the project has plugins. opencode imports them at a prompt, whatever its flags say.
    pub fn has_project_plugins(&self) -> bool {
        let has_files = |dir: &PathBuf| fs::read_dir(dir).is_ok_and(|mut it| it.next().is_some());
        let in_folder = |folder: &PathBuf, key: &str| {
            let dirs = self.flavor.with_project_dirs(folder);
            let files = dirs.iter().flat_map(|dir| self.flavor.config_files_in(dir));
            dirs[1..].iter().any(|dir| has_files(&dir.join(key)))
                || files.flat_map(|it| read_files([it])).any(|it| !items(&it[key]).is_empty())
        };
        self.folders
            .iter()
            .any(|folder| in_folder(folder, "plugin") || in_folder(folder, "plugins"))
    }

    fn in_each_folder(&self, relative: &str) -> Vec<PathBuf> {
        self.folders.iter().map(|folder| folder.join(relative)).collect()
    }
}

fn merged<const N: usize>(layers: [&Value; N]) -> Value {
    let mut all = json!({});
    layers.into_iter().for_each(|layer| merge(&mut all, layer.clone()));
    all
}

fn without_code(config: &Value) -> Value {
    let fields = config.as_object().into_iter().flatten();
    fields
        .filter(|(key, _)| !CODE_KEYS.contains(&key.as_str()))
        .map(|(key, it)| (key.clone(), it.clone()))
        .collect()
}

/// A folder's config files, and the agents that its Markdown files define.
fn read_dir(flavor: &Flavor, dir: &Path) -> Result<Value> {
    let mut config = read_files(flavor.config_files_in(dir))?;
    let folders = ["agent", "agents", "mode", "modes"].map(|name| dir.join(name));
    for path in folders.iter().flat_map(fs::read_dir).flatten().flatten().map(|it| it.path()) {
        let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".md"));
        let (Some(name), true) = (name, path.is_file()) else { continue };
        let page = read_optional(&path)?.unwrap_or_default();
        let page = split_mark(&page).1;
        let parts = page.strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
        let (front, prompt) = parts.unwrap_or(("", page));
        // opencode is lenient about front matter, so a parse error stops a turn only if the front
        // matter mentions permissions.
        let mut agent = match yaml_entry::settings(&path, front.trim()) {
            Err(error) if front.contains("permission") => return Err(error),
            agent => agent.unwrap_or_default(),
        };
        merge(&mut agent, json!({ "prompt": prompt.trim() }));
        merge(&mut config, json!({ "agent": { name: agent } }));
    }
    Ok(config)
}

/// Reads and merges config files. Each `{file:PATH}` is made absolute, since it is relative to its
/// own file's folder.
fn read_files(paths: impl IntoIterator<Item = PathBuf>) -> Result<Value> {
    let mut config = json!({});
    for path in paths.into_iter().filter(|path| path.is_file()) {
        let text = read_optional(&path)?.unwrap_or_default();
        let mut parts = text.split("{file:");
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let dir = path.parent().filter(|_| !part.starts_with(['/', '~']));
            text += &format!(
                "{{file:{}{part}",
                dir.map(|dir| format!("{}/", dir.display())).unwrap_or_default()
            );
        }
        merge(
            &mut config,
            parse_settings(&text).map_err(|cause| Error::file("read", &path, cause))?,
        );
    }
    Ok(config)
}
