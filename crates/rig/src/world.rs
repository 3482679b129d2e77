//! One test's own machine: a home, a repository, a `PATH` and everything started in them.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};
use std::{fs, thread};

use crate::client::{Client, claude, codex, copilot, gemini, kimi, opencode, pi, qwen};
use crate::reaper::Reaper;
use crate::tmux::{self, Pane};
use crate::{Command, Model, Window, WindowBuilder, installed, lock};

/// A throwaway root folder. Dropping it kills every process started in it and deletes it.
pub struct World {
    root: PathBuf,
    env: Mutex<BTreeMap<OsString, OsString>>,
    /// The model of each client, indexed by `Client`, followed by those of Hermes and OpenClaw.
    pub(crate) models: [OnceLock<Model>; Client::ALL.len() + 2],
    /// Extra models that no client is configured to use.
    other_models: Mutex<Vec<Model>>,
    codex_model_name: OnceLock<String>,
    /// Held while a client's configuration is edited, since threads may open windows at once.
    configuring: Mutex<()>,
    panes: Mutex<Vec<Pane>>,
    scratch_counter: AtomicU64,
    reaper: Reaper,
}

impl World {
    pub fn new(crewline_binary: impl AsRef<Path>) -> Self {
        // Use /tmp rather than TMPDIR, because the path of a Unix socket must fit in about 100
        // bytes.
        let root = tempfile::Builder::new().prefix("rig").tempdir_in("/tmp");
        let root = root.expect("create the world").keep().canonicalize().expect("find the world");
        let world = Self {
            reaper: Reaper::watch(&root, "KILL"),
            root,
            env: Mutex::default(),
            models: Default::default(),
            other_models: Mutex::default(),
            codex_model_name: OnceLock::new(),
            configuring: Mutex::default(),
            panes: Mutex::default(),
            scratch_counter: AtomicU64::new(0),
        };
        for folder in ["bin", "home", "rig", "run", "tmp", "tmux"] {
            let created = fs::DirBuilder::new().mode(0o700).create(world.root.join(folder));
            created.expect("create a folder in the world");
        }
        world.set_up_environment();
        world.link_programs(crewline_binary.as_ref());
        world.new_repo("api");
        world
    }

    pub fn root(&self) -> PathBuf {
        self.root.clone()
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    /// Where Crewline keeps its state. The rig does not create it.
    pub fn crewline_home(&self) -> PathBuf {
        self.home().join(".crewline")
    }

    /// The repository in which commands and windows start by default.
    pub fn repo(&self) -> PathBuf {
        self.root.join("api")
    }

    /// Creates a Git repository with one commit on `main`, at `path` under the root.
    pub fn new_repo(&self, path: impl AsRef<Path>) -> PathBuf {
        let repo = self.root.join(path);
        fs::create_dir_all(&repo).expect("create the repository's folder");
        // The path makes the first commit differ from that of any other repository.
        fs::write(repo.join("README.md"), format!("{}\n", repo.display())).expect("write a file");
        let script = "git init -q -b main --template= && git add . && git commit -q -m Start";
        self.command("sh").args(["-c", script]).cwd(&repo).run().ok();
        repo
    }

    /// Adds a linked worktree of [`Self::repo`] beside it, on a new branch of the same name.
    pub fn worktree(&self, name: &str) -> PathBuf {
        let path = self.root.join(name);
        self.command("git").args(["worktree", "add", "-q", "-b", name]).arg(&path).run().ok();
        path
    }

    /// The arguments of each desktop notification so far.
    pub fn notifications(&self) -> Vec<Vec<String>> {
        let kept = fs::read_to_string(self.root.join("rig/notifications")).unwrap_or_default();
        kept.lines().map(|line| line.split_terminator('\0').map(str::to_owned).collect()).collect()
    }

    /// Sets a variable for everything started from now on.
    pub fn set_env(&self, key: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        lock(&self.env).insert(key.as_ref().into(), value.as_ref().into());
    }

    pub fn unset_env(&self, key: &str) {
        lock(&self.env).remove(OsStr::new(key));
    }

    /// Starts a second model endpoint for the client of `like`, such as a company's gateway. No
    /// client is configured to use it.
    pub fn another_model(&self, like: &Model) -> Model {
        let model = like.sibling();
        lock(&self.other_models).push(model.clone());
        model
    }

    /// Any program, found on the world's `PATH`. Naming a client also prepares it.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command<'_> {
        if let Some(client) = Client::ALL.into_iter().find(|it| program.as_ref() == it.program()) {
            self.model(client);
        }
        Command::new(self, program.as_ref())
    }

    pub fn crewline(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command<'_> {
        self.command("crewline").args(args)
    }

    /// One of the scripts in `tests/clients`, which drive the pinned JavaScript packages.
    pub fn script(&self, name: &str) -> Command<'_> {
        self.command(installed::recent_node()).arg(installed::in_clients(name))
    }

    pub fn claude(&self) -> WindowBuilder<'_> {
        WindowBuilder::new(self.command("claude"), Client::Claude)
    }

    pub fn codex(&self) -> WindowBuilder<'_> {
        WindowBuilder::new(self.command("codex"), Client::Codex)
    }

    pub fn gemini(&self) -> WindowBuilder<'_> {
        WindowBuilder::new(self.command("gemini"), Client::Gemini)
    }

    pub fn opencode(&self) -> WindowBuilder<'_> {
        WindowBuilder::new(self.command("opencode"), Client::Opencode)
    }

    /// A window of the client whose program is called `name`.
    #[track_caller]
    pub fn window_of(&self, name: &str) -> WindowBuilder<'_> {
        WindowBuilder::new(self.command(name), Client::named(name))
    }

    /// Puts the client called `name` on the `PATH`, and returns the model that it is configured to use.
    #[track_caller]
    pub fn model_of(&self, name: &str) -> Model {
        self.model(Client::named(name))
    }

    /// An interactive Bash at the prompt `$ `. It is the pane's own process, and ends the pane.
    #[track_caller]
    pub fn shell(&self) -> Window {
        Window::shell(&self.command("bash").args(["--norc", "--noprofile"]).env("PS1", "$ "))
    }

    /// Runs a command of the tmux server that holds the windows, and returns what it prints.
    #[track_caller]
    pub fn tmux(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
        self.command("tmux").args(["-f", "/dev/null"]).args(args).run().ok().stdout
    }

    /// Runs a shell command on a terminal. Its screen can still be read after it ends.
    pub fn terminal(&self, shell_command: &str) -> Window {
        Window::terminal(&self.command("sh").args(["-c", shell_command]))
    }

    /// The model behind every Claude Code in this world.
    pub fn claude_model(&self) -> Model {
        self.model(Client::Claude)
    }

    /// The model behind every Codex in this world.
    pub fn codex_model(&self) -> Model {
        self.model(Client::Codex)
    }

    /// The model behind every Gemini CLI in this world.
    pub fn gemini_model(&self) -> Model {
        self.model(Client::Gemini)
    }

    /// The model behind every opencode in this world.
    pub fn opencode_model(&self) -> Model {
        self.model(Client::Opencode)
    }

    /// Starts Claude Code's model and configures the client to use it with no account.
    pub fn prepare_claude(&self) {
        self.claude_model();
    }

    /// Starts Codex's model and configures the client to use it with no account.
    pub fn prepare_codex(&self) {
        self.codex_model();
    }

    /// Puts `gemini` on the `PATH`, starts its model and configures it to use that with no account.
    pub fn prepare_gemini(&self) {
        self.gemini_model();
    }

    /// Puts `opencode` on the `PATH`, starts its model and configures it to use that.
    pub fn prepare_opencode(&self) {
        self.opencode_model();
    }

    /// Sets the name of Codex's model. A real name changes how tools are offered; the default is a
    /// name that Codex does not know.
    #[track_caller]
    pub fn use_codex_model(&self, name: &str) {
        let chosen = self.codex_model_name.set(name.to_owned());
        chosen.expect("the model is named once, before anything else uses Codex");
    }

    pub(crate) fn model(&self, client: Client) -> Model {
        let model = self.models[client as usize].get_or_init(|| {
            let model = Model::start(client, self.root.join("rig"));
            match client {
                Client::Claude => claude::configure(self, &model.url()),
                Client::Codex => {
                    let name = self.codex_model_name.get_or_init(|| "scripted-model".to_owned());
                    codex::configure(self, &model.url(), name);
                }
                Client::Gemini => gemini::configure(self, &model.url()),
                Client::Opencode | Client::Kilo => opencode::configure(self, client, &model.url()),
                Client::Pi => pi::configure(self, &model.url()),
                Client::Qwen => qwen::configure(self, &model.url()),
                Client::Copilot => copilot::configure(self, &model.url()),
                Client::Kimi => kimi::configure(self, &model.url()),
            }
            self.trust(client, &self.repo());
            model
        });
        model.clone()
    }

    pub(crate) fn trust(&self, client: Client, folder: &Path) {
        let folder = folder.canonicalize().expect("the folder to trust exists");
        let _configuring = lock(&self.configuring);
        match client {
            Client::Claude => claude::trust(&self.home(), &folder),
            Client::Codex => codex::trust(&self.home(), &folder),
            Client::Gemini => gemini::trust(&self.home(), &folder),
            Client::Copilot => copilot::trust(&self.home(), &folder),
            _ => {}
        }
    }

    pub(crate) fn env(&self) -> BTreeMap<OsString, OsString> {
        lock(&self.env).clone()
    }

    /// A path for the rig's own use, different on every call.
    pub(crate) fn scratch_path(&self) -> PathBuf {
        self.root.join("rig").join(self.scratch_counter.fetch_add(1, Ordering::Relaxed).to_string())
    }

    pub(crate) fn show_on_failure(&self, pane: Pane) {
        lock(&self.panes).push(pane);
    }

    /// Puts one of this machine's programs on the `PATH`, wherever it is installed.
    pub fn link_system_program(&self, name: &str) {
        self.link(name, &installed::program(name));
    }

    /// Puts a program on the `PATH`.
    pub(crate) fn link(&self, name: &str, target: &Path) {
        symlink(target, self.root.join("bin").join(name)).expect("link a program");
    }

    /// Puts a script that needs Node 22 on the `PATH`.
    pub(crate) fn link_script(&self, name: &str, script: &Path) {
        self.add_script(
            name,
            &format!("exec {} {} \"$@\"", installed::recent_node().display(), script.display()),
        );
    }

    /// Puts a shell script on the `PATH`, in place of any program of that name.
    ///
    /// A shell writes the file. If this process did, a child forked by another thread could inherit
    /// the descriptor and keep the file busy.
    pub fn add_script(&self, name: &str, source: &str) {
        let write = format!("rm -f ../bin/{name} && cat > ../bin/{name} && chmod +x ../bin/{name}");
        let script = format!("#!/bin/sh\n{source}\n");
        self.command("sh").args(["-c", &write]).cwd(self.home()).stdin(script).run().ok();
    }

    fn link_programs(&self, crewline: &Path) {
        let crewline = crewline.canonicalize().expect("the crewline binary exists");
        self.link("crewline", &crewline);
        ["git", "node"].into_iter().for_each(|name| self.link_system_program(name));
        if !installed::is_quick_run() {
            self.link("claude", &installed::claude());
            self.link("codex", &installed::codex_launcher());
        }
        self.add_script("tmux", &tmux::launcher(self));
        // Replace the real `notify-send`, which would reach the desktop of the user who runs the
        // tests.
        let kept = self.root.join("rig/notifications");
        let record = format!("(printf '%s\\0' \"$@\"; echo) >> {}", kept.display());
        self.add_script("notify-send", &record);
    }

    fn set_up_environment(&self) {
        let path = format!("{}/bin:/usr/bin:/bin", self.root.display());
        self.set_env("PATH", &path);
        self.set_env("HOME", self.home());
        self.set_env("TMPDIR", self.root.join("tmp"));
        // Claude Code puts its inbox sockets here, rather than in a folder shared under /tmp.
        self.set_env("XDG_RUNTIME_DIR", self.root.join("run"));
        self.set_env("TMUX_TMPDIR", tmux::folder(self));
        self.set_env("LANG", "C.UTF-8");
        self.set_env("SHELL", "/bin/bash");
        self.set_env("GIT_CONFIG_NOSYSTEM", "1");

        // The clients run commands in login shells, where /etc/profile replaces PATH.
        let profile = format!("export PATH={path}\n");
        let identity = "[user]\nname = Test\nemail = test@example.invalid\n";
        fs::write(self.home().join(".profile"), profile).expect("write .profile");
        fs::write(self.home().join(".gitconfig"), identity).expect("write .gitconfig");
    }

    #[expect(clippy::print_stderr, reason = "the harness shows this with the failed test")]
    fn report(&self) {
        for pane in lock(&self.panes).iter() {
            eprintln!("--- {}", pane.describe());
        }
        let clients = Client::ALL.map(Client::program).into_iter().chain(["hermes", "openclaw"]);
        for (client, model) in clients.zip(&self.models) {
            if let Some(model) = model.get() {
                eprintln!("--- requests to {client}'s model\n{}", model.digest());
            }
        }
        if let Ok(log) = fs::read(self.crewline_home().join("daemon.log")) {
            let log = String::from_utf8_lossy(&log);
            let lines: Vec<&str> = log.lines().collect();
            let tail = &lines[lines.len().saturating_sub(40)..];
            eprintln!("--- the end of daemon.log\n{}", tail.join("\n"));
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if thread::panicking() {
            self.report();
        }
        let reaped = self.reaper.reap();
        for model in self.models.iter().filter_map(OnceLock::get).chain(&*lock(&self.other_models))
        {
            model.stop();
        }
        let clean = reaped.is_ok_and(|status| status.success());
        assert!(clean || thread::panicking(), "could not delete {}", self.root.display());
    }
}
