//! Checks that the help groups, compatibility promises and reference page match the command line.

use std::fmt::Write;

use super::*;

/// Returns the fully built command tree, without the help and version items that clap adds.
fn built() -> clap::Command {
    let mut cli = Cli::command()
        .disable_help_flag(true)
        .disable_help_subcommand(true)
        .disable_version_flag(true);
    cli.build();
    cli
}

#[test]
fn every_command_is_in_a_group_and_has_an_example() {
    let cli = built();
    let grouped: Vec<_> = help::ALL.iter().flat_map(|(_, names)| names.iter().copied()).collect();
    assert_eq!(cli.get_subcommands().map(clap::Command::get_name).collect::<Vec<_>>(), grouped);
    for command in cli.get_subcommands() {
        let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        assert!(examples.contains(&format!("crewline {}", command.get_name())), "{command}");
    }
    assert_all_explained(&cli);
    cli.debug_assert();
}

#[test]
fn everyday_help_has_at_most_24_commands_which_all_exist() {
    let (cli, names) = (built(), help::EVERYDAY.iter().flat_map(|group| group.1));
    assert!(names.clone().count() <= 24);
    assert_eq!(names.into_iter().find(|name| cli.find_subcommand(name).is_none()), None);
}

fn assert_all_explained(command: &clap::Command) {
    for arg in command.get_arguments() {
        assert!(arg.get_help().is_some(), "{arg} of {command} has no help");
    }
    command.get_subcommands().for_each(assert_all_explained);
}

#[test]
fn commands_and_flags_only_grow() {
    crewline_rig::assert_promises_kept("commands", facts_of("crewline", &built(), &[]));
}

fn facts_of(path: &str, command: &clap::Command, inherited: &[&clap::Arg]) -> Vec<String> {
    let mut facts = vec![path.to_owned()];
    facts.extend(command.get_all_aliases().map(|alias| format!("{path} alias {alias}")));
    let mut places = 1..;
    for arg in command.get_arguments().filter(|it| !inherited.contains(it)) {
        let longs = arg.get_long().into_iter().chain(arg.get_all_aliases().unwrap_or_default());
        let mut names: Vec<_> = longs.map(|long| format!("--{long}")).collect();
        names.extend(arg.get_short().map(|short| format!("-{short}")));
        names.extend(arg.is_positional().then(|| format!("${}", places.next().unwrap())));
        let value = if arg.get_action().takes_values() { " VALUE" } else { "" };
        facts.extend(names.iter().map(|name| format!("{path} {name}{value}")));
        facts.extend(arg.is_required_set().then(|| format!("{path} needs {}", names[0])));
        facts.extend(arg.get_env().map(|var| format!("{path} {} from {var:?}", names[0])));
        let choices = arg.get_possible_values().into_iter().filter(|_| !value.is_empty());
        facts.extend(choices.map(|it| format!("{path} {} = {}", names[0], it.get_name())));
    }
    let globals = Vec::from_iter(command.get_arguments().filter(|it| it.is_global_set()));
    for inner in command.get_subcommands() {
        facts.extend(facts_of(&format!("{path} {}", inner.get_name()), inner, &globals));
    }
    facts
}

#[test]
fn the_reference_of_commands_is_current() {
    let cli = built();
    let mut page = "# Commands\n\n<!-- Generated from the command line's own help. -->\n\n\
                    [Messages](messages.md#commands) has the exit codes, and how durations and ids are given.\n\n\
                    | Group | Commands |\n|---|---|\n".to_owned();
    for (group, names) in help::ALL {
        let links =
            Vec::from_iter(names.iter().map(|name| format!("[`{name}`](#crewline-{name})")));
        writeln!(page, "| {group} | {} |", links.join(", ")).unwrap();
    }
    page += &format!("\nEvery command takes these:\n{}", table_of(cli.get_arguments()));
    cli.get_subcommands().for_each(|command| describe(command, 2, &mut page));
    crewline_rig::assert_generated("docs/reference/commands.md", &page);
}

fn describe(command: &clap::Command, depth: usize, page: &mut String) {
    let about = command.get_long_about().or(command.get_about()).unwrap().to_string();
    let about = about.split("\n\n").map(|it| it.trim_end_matches('.').to_owned() + ".");
    let usage = command
        .clone()
        .render_usage()
        .to_string()
        .replace("Usage: ", "")
        .replace("\n       ", "\n");
    let (level, name) = ("#".repeat(depth), command.get_bin_name().unwrap());
    writeln!(page, "\n{level} `{name}`\n\n{}", Vec::from_iter(about).join(" ")).unwrap();
    command
        .get_visible_aliases()
        .for_each(|it| writeln!(page, "It is also called `{it}`.").unwrap());
    writeln!(page, "\n```\n{usage}\n```").unwrap();
    *page += &table_of(command.get_arguments().filter(|it| !it.is_global_set()));
    if let Some(examples) = command.get_after_help().map(ToString::to_string) {
        writeln!(page, "\n```sh{}\n```", examples.replace("Examples:", "").replace("\n  ", "\n"))
            .unwrap();
    }
    command.get_subcommands().for_each(|inner| describe(inner, depth + 1, page));
}

fn table_of<'a>(args: impl Iterator<Item = &'a clap::Arg>) -> String {
    let row = |arg: &clap::Arg| {
        let mut help = arg.get_help().map(ToString::to_string).unwrap_or_default();
        if arg.get_action().takes_values() {
            let choices =
                Vec::from_iter(arg.get_possible_values().iter().map(|it| it.get_name().to_owned()));
            help.extend(
                (!choices.is_empty()).then(|| format!(" [one of: {}]", choices.join(", "))),
            );
            help.extend(
                arg.get_default_values().iter().map(|it| format!(" [default: {}]", it.display())),
            );
        }
        help.extend(arg.get_env().map(|it| format!(" [env: {}]", it.display())));
        let short = arg.get_short().map(|it| format!("`-{it}`, ")).unwrap_or_default();
        let [arg, help] = [arg.to_string(), help].map(|it| it.trim().replace('|', "\\|"));
        format!("| {short}`{arg}` | {help} |\n")
    };
    let rows: String = args.filter(|arg| !arg.is_hide_set()).map(row).collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | |\n|---|---|\n{rows}") }
}
