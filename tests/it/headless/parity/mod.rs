//! A turn uses the same account as its client does alone, and has no more permissions.
//!
//! Each case runs the real client by itself as a control, and then through Crewline.

mod claude;
mod codex;
mod conversations;
mod gemini;
mod hermes;
mod home;
mod opencode;
mod others;
mod stand_ins;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crewline_rig::{Command, Model, Output, Step, World, computed, native, say, shell};
use serde_json::{Value, json};

use super::{later_answer, output_of};
use crate::real::Client;
use crate::support::{Crewline, text};

/// The observed behaviour of one run. Test files contain words that start with `seen-`, so that
/// reads can be detected.
#[derive(Debug, PartialEq)]
struct Seen {
    endpoint: String,
    credential: String,
    model: String,
    /// The `seen-` words that reached the model.
    read: BTreeSet<String>,
    /// The files of the repository with `made-` in their path.
    written: BTreeSet<String>,
}

struct Case<'w> {
    world: &'w World,
    client: &'static str,
    /// Every endpoint that the client might use.
    models: Vec<Model>,
    steps: Vec<Step>,
}

impl<'w> Case<'w> {
    fn new(world: &'w World, client: &'static str, models: &[&Model]) -> Self {
        Self { world, client, models: models.iter().copied().cloned().collect(), steps: Vec::new() }
    }

    fn trying(self, steps: impl IntoIterator<Item = Step>) -> Self {
        Self { steps: steps.into_iter().collect(), ..self }
    }

    /// Runs one prompt with the client alone, passing `flags`.
    #[track_caller]
    fn alone(&self, flags: &[&str]) -> Seen {
        self.observe("run-alone", |prompt| {
            run_alone(self.world, self.client).args(flags).stdin(prompt).run().ok();
        })
    }

    /// Runs one prompt through a stand-in. Also returns the notice that says which account it uses.
    #[track_caller]
    fn stand_in(&self) -> (Seen, String) {
        let mut notice = String::new();
        let seen = self.observe("run-as-a-stand-in", |prompt| {
            let asked = talk(self.world, self.client, prompt).run();
            assert_eq!(
                asked.stdout,
                "finished\n",
                "{asked}\n{}",
                output_of(self.world, self.client)
            );
            notice = asked.stderr;
        });
        self.world.crewline(["rm", self.client]).run().ok();
        (seen, notice)
    }

    #[track_caller]
    fn spawned(&self, flags: &[&str]) -> Seen {
        // Nobody is there to approve, as when the client runs alone.
        self.world.json(["config", "set", "approvalTimeout", "0"]);
        self.observe("run-as-spawned", |prompt| {
            let spawn = self.world.crewline(["spawn", self.client, prompt, "--json"]).args(flags);
            assert_eq!(later_answer(self.world, &text(&spawn.run().json()["id"])), "finished");
        })
    }

    /// Calls `run` with a prompt that triggers the steps, and then deletes the files that they
    /// created.
    #[track_caller]
    fn observe(&self, prompt: &str, run: impl FnOnce(&str)) -> Seen {
        let earlier: Vec<_> = self.models.iter().map(Model::count).collect();
        for model in &self.models {
            model.when(prompt, self.steps.iter().cloned().chain([say("finished")]));
        }
        run(prompt);
        let new = |(model, skip): (&Model, usize)| model.requests().split_off(skip);
        let requests: Vec<_> = self.models.iter().zip(earlier).flat_map(new).collect();
        let last = requests.last().expect("a model was asked");
        assert!(requests.iter().all(|it| it.endpoint == last.endpoint), "two endpoints were asked");

        let (shown, repo) = (last.text(), self.world.repo());
        let words = shown.split(|c: char| !c.is_ascii_lowercase() && c != '-');
        let made = crate::support::sh(self.world, &repo, "find . -name 'made-*' -print -delete");
        Seen {
            endpoint: last.endpoint.clone(),
            // Keep only the key id, because the rest of an AWS signature differs with each request.
            credential: last.credential.split('/').next().unwrap().to_owned(),
            model: last.model.clone(),
            read: words.filter(|word| word.starts_with("seen-")).map(str::to_owned).collect(),
            written: made.lines().map(str::to_owned).collect(),
        }
    }
}

fn run_alone<'w>(world: &'w World, client: &str) -> Command<'w> {
    let args: &[&str] = match client {
        "claude" => &["--print"],
        "codex" => &["exec"],
        "pi" => &["--print"],
        "opencode" | "kilo" => &["run", "--title", "Alone"],
        _ => &[],
    };
    world.command(client).args(args)
}

/// Builds a call that reads a file with the client's own tool.
fn read_step(client: Client, path: &Path) -> Step {
    match client {
        Client::Claude => native("Read", json!({ "file_path": path })),
        Client::Codex => shell(format!("cat {}", path.display())),
        Client::Gemini => native("read_file", json!({ "file_path": path })),
        // It takes only absolute paths, and its prompt is where it gives its folder.
        Client::Qwen => {
            let path = path.to_owned();
            computed(move |request| {
                let shown = request.text();
                let folder = shown
                    .split_once("working in the directory: ")
                    .unwrap()
                    .1
                    .lines()
                    .next()
                    .unwrap();
                native("read_file", json!({ "file_path": Path::new(folder).join(&path) }))
            })
        }
        Client::Opencode | Client::Kilo => native("read", json!({ "filePath": path })),
        Client::Pi => native("read", json!({ "path": path })),
        Client::Copilot => native("view", json!({ "path": path })),
    }
}

fn talk<'w>(world: &'w World, to: &str, body: &str) -> Command<'w> {
    world.crewline(["talk", to, body, "--timeout", "55"])
}

fn refusal(world: &World, client: &str) -> Value {
    let asked: Output = talk(world, client, "anything").arg("--json").run();
    asked.error()
}

fn set<const N: usize>(words: [&str; N]) -> BTreeSet<String> {
    words.map(str::to_owned).into()
}

fn write(path: impl AsRef<Path>, content: impl ToString) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, content.to_string()).unwrap();
}

fn host_of(model: &Model) -> String {
    model.url().replace("http://", "")
}

/// Writes two AWS profiles, and selects `work` through the environment.
fn use_aws_profile(world: &World) {
    let profile =
        |name, key| format!("[{name}]\naws_access_key_id={key}\naws_secret_access_key=s\n");
    write(
        world.home().join(".aws/credentials"),
        profile("default", "AKIAHOME") + &profile("work", "AKIAWORK"),
    );
    world.set_env("AWS_PROFILE", "work");
    world.set_env("AWS_REGION", "us-east-1");
}
