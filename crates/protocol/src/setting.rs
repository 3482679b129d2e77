//! The table of settings. Each row gives a setting's name, reader, scope, type, default and meaning.
//!
//! A row defines a [`Key`], for code that handles any setting, and a [`Typed`] constant, for code
//! that reads one. The constant carries the value's type, so a switch cannot be read as a number.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Code, Error, Result, parse_duration};

macro_rules! settings {
    ($($constant:ident: $key:ident = $name:literal, $reader:ident, $scope:ident,
        $kind:ident $(($default:literal))? $({ $($range:tt)* })?, $meaning:literal;)*) => {
        crate::words! { pub enum Key { $($key = $name),* } }

        $(#[doc = $meaning] pub const $constant: Typed<types::$kind> = Typed::new(Key::$key);)*

        impl Key {
            pub const fn kind(self) -> Kind {
                match self { $(Self::$key => Kind::$kind $(($default))? $({ $($range)* })?),* }
            }

            pub const fn meaning(self) -> &'static str {
                match self { $(Self::$key => $meaning),* }
            }

            /// Whether a team can have its own value.
            pub const fn per_team(self) -> bool {
                matches!(match self { $(Self::$key => Scope::$scope),* }, Scope::PerTeam)
            }

            /// Whether each station reads the setting. The hub reads the others from its own home.
            pub const fn is_read_by_station(self) -> bool {
                matches!(match self { $(Self::$key => Reader::$reader),* }, Reader::Station)
            }
        }
    };
}

settings! {
    AUTO_JOIN: AutoJoin = "autoJoin", Hub, PerTeam,
        Switch(true),
        "An open client joins its folder's team automatically";
    MAX_HOPS: MaxHops = "maxHops", Hub, PerTeam,
        Number { default: 100, min: 1, max: 1_000_000_000 },
        "Maximum messages in a chain with no person involved, before mail is held";
    MAX_WAKES_PER_HOUR: MaxWakesPerHour = "maxWakesPerHour", Hub, PerTeam,
        Number { default: 120, min: 1, max: 1_000_000_000 },
        "Maximum times per hour that agents may wake one recipient";
    WAKE_UNRESTRICTED: WakeUnrestricted = "wakeUnrestricted", Hub, PerTeam,
        Switch(false),
        "Any peer may wake a seat that bypasses approvals";
    NOTIFY: Notify = "notify", Station, PerTeam,
        Text,
        "A shell command that receives alerts as JSON, instead of desktop notifications";
    NOTIFY_AFTER: NotifyAfter = "notifyAfter", Hub, PerTeam,
        Number { default: 60, min: 0, max: 86_400 },
        "Seconds before an alert, when an agent that owes an answer is waiting on you";
    RETENTION_DAYS: RetentionDays = "retentionDays", Hub, PerTeam,
        Number { default: 90, min: 0, max: 36_500 },
        "Days that finished mail and tasks, usage and closed windows are kept; 0 is forever";
    PORT: Port = "port", Hub, Global,
        Number { default: 9100, min: 0, max: 65_535 },
        "The daemon's HTTP port after a restart, unless it was started with --port; 0 picks a free port";
    ROUTES: Routes = "routes", Station, PerTeam,
        List,
        "The wake routes to use, in order, or `none`; empty means the default ones";
    EXTRA_ROUTES: ExtraRoutes = "extraRoutes", Station, PerTeam,
        List,
        "Opt-in wake routes to add to the default ones, such as `qwen-inbox`";
    PREAMBLE_EVERY: PreambleEvery = "preambleEvery", Hub, PerTeam,
        Number { default: 3, min: 0, max: 1_000_000 },
        "Send the preamble with every Nth message; 0 is never";
    PASTE_ENTER_DELAY_MS: PasteEnterDelayMs = "pasteEnterDelayMs", Station, PerTeam,
        Delay,
        "The pause between a paste and its Enter; unset is what the client needs, or 500";
    PANE_PROMPT: PanePrompt = "panePrompt", Station, PerTeam,
        Pattern,
        "A pattern for an unknown program's empty prompt line";
    PANE_BUSY: PaneBusy = "paneBusy", Station, PerTeam,
        Pattern,
        "A pattern for a line near the prompt that shows the program is busy";
    PANE_DIALOG: PaneDialog = "paneDialog", Station, PerTeam,
        Pattern,
        "An extra pattern for a line near the prompt that shows a dialog";
    PANE_ALLOW: PaneAllow = "paneAllow", Station, PerTeam,
        List,
        "Programs to type into even though they can lead to a shell, such as ssh";
    PANE_MULTI_LINE: PaneMultiLine = "paneMultiLine", Station, PerTeam,
        Switch(false),
        "Paste newlines too, for unknown programs that take bracketed paste";
    CODEX_SERVERS: CodexServers = "codexServers", Station, Global,
        List,
        "Codex app-servers that are remote or need a token, each as its URL and the variables that may be sent to it";
    READ_TMUX_TEAM: ReadTmuxTeam = "readTmuxTeam", Station, PerTeam,
        Switch(true),
        "Use the folder's tmux-team.json; `migrate` turns this off";
    CHANNEL_READ_KEEP: ChannelReadKeep = "channelReadKeep", Hub, PerTeam,
        Number { default: 200, min: 0, max: 1_000_000 },
        "How many read events each channel keeps";
    CHANNEL_KEEP_DAYS: ChannelKeepDays = "channelKeepDays", Hub, PerTeam,
        Number { default: 7, min: 0, max: 36_500 },
        "Days that a finished channel is kept once it is read; 0 is forever";
    AUTO_SPAWN: AutoSpawn = "autoSpawn", Hub, PerTeam,
        Switch(true),
        "`talk` to an installed client that is not open starts it headless";
    MAX_SPAWNED: MaxSpawned = "maxSpawned", Hub, PerTeam,
        Number { default: 4, min: 0, max: 1000 },
        "Maximum agents in a team that other agents have spawned and not stopped";
    MAX_SPAWN_DEPTH: MaxSpawnDepth = "maxSpawnDepth", Hub, PerTeam,
        Number { default: 1, min: 0, max: 100 },
        "1 lets agents spawn, 2 also lets spawned agents spawn, and so on";
    SPAWN_WRITE: SpawnWrite = "spawnWrite", Hub, PerTeam,
        Switch(false),
        "Agents may spawn agents that edit files";
    TURN_TIMEOUT: TurnTimeout = "turnTimeout", Hub, PerTeam,
        Number { default: 900, min: 1, max: 86_400 },
        "Seconds after which a headless turn is ended";
    APPROVAL_TIMEOUT: ApprovalTimeout = "approvalTimeout", Hub, PerTeam,
        Number { default: 600, min: 0, max: 86_400 },
        "Seconds that a headless turn waits for your approval; 0 denies at once";
    HEADLESS_ENV: HeadlessEnv = "headlessEnv", Station, PerTeam,
        List,
        "Extra environment variables for headless turns, as NAME or PREFIX*";
    WORK_WITH: WorkWith = "workWith", Station, PerTeam,
        List,
        "The clients that `work` uses, and that may review each other; `work --with` sets it";
    REVIEWER: Reviewer = "reviewer", Station, PerTeam,
        Text,
        "The client or agent that reviews; empty means another client of `workWith`";
    UPDATE_CHECK: UpdateCheck = "updateCheck", Station, Global,
        Switch(true),
        "`supervise` and `listen` look daily for a newer package";
}

enum Reader {
    Hub,
    Station,
}

enum Scope {
    PerTeam,
    Global,
}

/// A setting's type and default value.
#[derive(Debug, Clone, Copy)]
pub enum Kind {
    Switch(bool),
    /// Free text. `Text`, `Pattern` and `List` are empty by default.
    Text,
    /// Text that is a regular expression.
    Pattern,
    /// Text with commas between its items.
    List,
    Number {
        default: i64,
        min: i64,
        max: i64,
    },
    /// Milliseconds, and null by default.
    Delay,
}

/// The Rust type of each [`Kind`].
pub mod types {
    pub type Switch = bool;
    pub type Text = String;
    pub type Pattern = String;
    pub type Number = i64;
    pub type Delay = Option<u64>;

    /// The items of a list, which is stored as text with commas.
    #[derive(Default, serde::Deserialize)]
    #[serde(from = "String")]
    pub struct List(pub Vec<String>);

    impl From<String> for List {
        fn from(text: String) -> Self {
            Self(super::items(&text).map(str::to_owned).collect())
        }
    }
}

/// A setting whose values have the type `T`.
#[derive(Clone, Copy)]
pub struct Typed<T> {
    pub key: Key,
    value: PhantomData<T>,
}

impl<T: DeserializeOwned + Default> Typed<T> {
    const fn new(key: Key) -> Self {
        Self { key, value: PhantomData }
    }

    /// Converts a value that has passed [`Key::check`].
    pub fn read(&self, value: &Value) -> T {
        T::deserialize(value).unwrap_or_default()
    }
}

impl Key {
    pub fn parse(text: &str) -> Result<Self> {
        let known = || Self::ALL.iter().copied();
        known().find(|key| key.as_str().eq_ignore_ascii_case(text)).ok_or_else(|| {
            let near = known().map(|key| {
                (
                    strsim::levenshtein(
                        &key.as_str().to_lowercase(),
                        &format!("{text:.64}").to_lowercase(),
                    ),
                    key,
                )
            });
            let near =
                near.min().filter(|it| it.0 <= 2).map(|it| format!("; did you mean {}?", it.1));
            let known = known().map(Self::as_str).collect::<Vec<_>>().join(", ");
            Error::new(
                Code::InvalidConfig,
                format!("no setting is called {text:?}{}", near.unwrap_or_default()),
            )
            .hint(format!("The settings are {known}."))
        })
    }

    pub fn default(self) -> Value {
        match self.kind() {
            Kind::Switch(default) => default.into(),
            Kind::Text | Kind::Pattern | Kind::List => "".into(),
            Kind::Delay => Value::Null,
            Kind::Number { default, .. } => default.into(),
        }
    }

    /// For a setting that is a length of time: its unit's name and milliseconds.
    fn unit(self) -> Option<(&'static str, u128)> {
        match self {
            Self::PasteEnterDelayMs => Some(("milliseconds", 1)),
            Self::NotifyAfter | Self::TurnTimeout | Self::ApprovalTimeout => {
                Some(("seconds", 1000))
            }
            Self::RetentionDays | Self::ChannelKeepDays => Some(("days", 86_400_000)),
            _ => None,
        }
    }

    /// Parses and validates a value that a user typed.
    pub fn check(self, text: &str) -> Result<Value> {
        let number = |min: i64, max: i64| {
            let in_units = |(_, millis): (_, u128)| {
                let given = parse_duration(text).filter(|_| text.contains(char::is_alphabetic))?;
                let given = (given.as_secs_f64() * 1000.0).round() as u128;
                i64::try_from(given / millis).ok().filter(|_| given.is_multiple_of(millis))
            };
            let value = text.trim().parse::<i64>().ok().or_else(|| self.unit().and_then(in_units));
            let wanted = match self.unit() {
                Some((unit, _)) => format!(
                    "a whole number of {unit} from {min} to {max}, or that time with ms, s, m, h or d after it"
                ),
                None => format!("a whole number from {min} to {max}"),
            };
            (value.filter(|n| (min..=max).contains(n)).map(Value::from), wanted)
        };
        let (value, wanted) = match self.kind() {
            Kind::Text => return Ok(text.trim().into()),
            Kind::Pattern => match regex_lite::Regex::new(text) {
                Ok(_) => return Ok(text.into()),
                Err(cause) => (None, format!("a regular expression ({cause})")),
            },
            // Which routes exist depends on the clients, so `Catalog::check_routes` checks the names.
            Kind::List if matches!(self, Self::Routes | Self::ExtraRoutes) => {
                return Ok(items(&text.to_lowercase()).collect::<Vec<_>>().join(", ").into());
            }
            Kind::List => return Ok(items(text).collect::<Vec<_>>().join(", ").into()),
            Kind::Delay => number(0, 10_000),
            Kind::Switch(_) => {
                let value = match text.trim().to_lowercase().as_str() {
                    "true" | "on" | "yes" | "1" => Some(true.into()),
                    "false" | "off" | "no" | "0" => Some(false.into()),
                    _ => None,
                };
                (value, "true or false".to_owned())
            }
            Kind::Number { min, max, .. } => number(min, max),
        };
        value.ok_or_else(|| {
            Error::new(Code::InvalidConfig, format!("{self} cannot be {text:?}"))
                .hint(format!("Give {wanted}."))
        })
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}
