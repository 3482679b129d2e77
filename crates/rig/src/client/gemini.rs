//! Gemini CLI with no account and no first-run dialogs.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::ASK_FIRST;
use super::config::{edit, write};
use crate::tmux::View;
use crate::{World, installed, process};

pub(crate) fn configure(world: &World, model_url: &str) {
    world.link("gemini", &installed::gemini_launcher());
    let home = world.home().join(".gemini");

    // The `.env` file covers a run whose parent started earlier or filters the environment.
    let mut dotenv = fs::read_to_string(home.join(".env")).unwrap_or_default();
    for (key, value) in [("GEMINI_API_KEY", "scripted"), ("GOOGLE_GEMINI_BASE_URL", model_url)] {
        world.set_env(key, value);
        dotenv = format!("{key}={value}\n{dotenv}");
    }
    write(&home.join(".env"), &dotenv);

    edit(&home.join("settings.json"), |settings| {
        settings["security"]["auth"]["selectedType"] = json!("gemini-api-key");
        // With no name, a further request chooses a model for each prompt.
        settings["model"]["name"] = json!("scripted-model");
        // A script may repeat itself, and a gate may hold a request for over a minute.
        settings["model"]["disableLoopDetection"] = json!(true);
        settings["model"]["requestTimeoutMs"] = json!(600_000);
        // Each frame of the spinner redraws the screen.
        settings["ui"]["showSpinner"] = json!(false);
        // These would reach for the network.
        settings["general"]["enableAutoUpdate"] = json!(false);
        settings["general"]["enableAutoUpdateNotification"] = json!(false);
        settings["privacy"]["usageStatisticsEnabled"] = json!(false);
        settings["tools"]["useRipgrep"] = json!(false);
        // Its pseudo-terminal drops what is unread 200 ms after a command exits, as on a busy machine.
        settings["tools"]["shell"]["enableInteractiveShell"] = json!(false);
    });

    let policy = format!(
        r#"[[rule]]
toolName = "run_shell_command"
decision = "allow"
priority = 100

[[rule]]
toolName = "run_shell_command"
commandPrefix = "{ASK_FIRST}"
decision = "ask_user"
priority = 200
"#
    );
    write(&home.join("policies/rig.toml"), &policy);
}

pub(crate) fn trust(home: &Path, folder: &Path) {
    let folder = folder.to_str().expect("the folder's name is UTF-8");
    edit(&home.join(".gemini/trustedFolders.json"), |all| all[folder] = json!("TRUST_FOLDER"));
}

/// Returns the pid of Gemini itself. The launcher starts it as its only child, and stays to restart
/// it on request.
pub(crate) fn relaunched_pid(launcher: u32) -> u32 {
    *process::children(launcher).first().expect("the launcher has started Gemini")
}

/// The composer's first row. Past prompts look the same, but are above the rule.
pub(super) fn composer(rows: &[&str]) -> Option<usize> {
    let footer = footer(rows)?;
    let rule = rows[..footer].iter().rposition(|row| row.starts_with('─'))?;
    let is_marked = |row: &str| [" >", " !", " *"].iter().any(|mark| row.starts_with(mark));
    (rule + 1..footer).find(|&row| is_marked(rows[row]))
}

fn footer(rows: &[&str]) -> Option<usize> {
    rows.iter().rposition(|row| row.starts_with(" workspace (/directory)"))
}

/// Returns the cursor's column and its line in the composer, or `None` if it is elsewhere, as
/// during a redraw.
pub(crate) fn cursor(view: &View) -> Option<(usize, usize)> {
    let rows: Vec<&str> = view.text.lines().collect();
    let ((column, row), first) = (view.cursor, composer(&rows)?);
    (column >= 3 && (first..footer(&rows)?).contains(&row)).then(|| (column, row - first))
}

/// Whether the composer is fully drawn, and shows the end of `text` or the placeholder for a long
/// paste.
pub(crate) fn shows_draft(view: &View, text: &str) -> bool {
    let rows: Vec<&str> = view.text.lines().collect();
    let Some((first, footer)) = composer(&rows).zip(footer(&rows)) else { return false };
    // Lines are wrapped at their spaces.
    let shown: String = rows[first..footer].concat().split_whitespace().collect();
    let pasted: String = text.split_whitespace().collect();
    let end = pasted.char_indices().nth_back(20).map_or(&*pasted, |(at, _)| &pasted[at..]);
    cursor(view).is_some() && (shown.contains(end) || shown.contains("[PastedText"))
}

/// Whether the list below the composer begins with this slash command. It shows no aliases.
pub(crate) fn suggests(view: &View, command: &str) -> bool {
    let name = match command {
        "new" => "clear",
        "compact" | "summarize" => "compress",
        "exit" => "quit",
        name => name,
    };
    let below = view.text.lines().skip(view.cursor.1 + 1).filter(|row| !row.starts_with('▀'));
    below.flat_map(str::split_whitespace).next() == Some(name)
}

/// Whether a past prompt or answer is above the composer, and no more are being loaded.
pub(crate) fn shows_history(view: &View) -> bool {
    let rows: Vec<&str> = view.text.lines().collect();
    let is_past = |row: &&str| row.starts_with(" > ") || row.starts_with('✦');
    composer(&rows).is_some_and(|first| rows[..first].iter().any(is_past))
        && !view.text.contains("Resuming session")
}

/// Whether a dialog or a picker has taken the composer's place.
pub(crate) fn shows_box(view: &View) -> bool {
    view.text.trim_end().ends_with('╯')
}

/// Returns the file of each session in this home.
pub(crate) fn sessions(home: &Path) -> HashSet<PathBuf> {
    let entries = |folder| fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    entries(home.join(".gemini/tmp")).flat_map(|project| entries(project.join("chats"))).collect()
}

/// Whether a turn is running. The title can lag behind the screen, so the client is idle only if
/// both say so.
pub(crate) fn is_busy(view: &View) -> bool {
    !view.title.contains("Ready") || view.text.contains("(esc to cancel")
}
