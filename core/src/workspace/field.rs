//! The page's fields. Their keys are stored and shared, so they never change.

use crate::Error;

macro_rules! fields {
    ($($(#[$doc:meta])* $name:ident = $key:literal $(| $flag:literal)?,)*) => {
        /// One thing that a user enters or chooses. Where `rankplan` has a flag for it, it takes the same text.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Field {
            $($(#[$doc])* $(#[doc = concat!("`", $flag, "`.")])? $name,)*
        }

        impl Field {
            const ALL: &[Self] = &[$(Self::$name),*];

            /// Its name in storage and in links.
            pub fn key(self) -> &'static str {
                match self {
                    $(Self::$name => $key,)*
                }
            }

            pub(super) fn flag(self) -> Option<&'static str> {
                match self {
                    $(Self::$name => None$(.or(Some($flag)))?,)*
                }
            }
        }
    };
}

fields! {
    /// The view: `plan`, `environment`, `transports` or `node`.
    View = "view",
    /// `light` or `dark`; by default the system's.
    Theme = "theme",

    /// A preset, a shape, or the text of a file for
    Node = "node" | "--node",
    /// Which field holds the hosts: `file`, `allocation` or `count`; by default [`Hosts`](Self::Hosts).
    HostSource = "host-source",
    Hosts = "hosts" | "--hosts",
    /// The text of the file for
    HostFile = "hostfile" | "--hostfile",
    /// The text of the dump for
    Allocation = "allocation" | "--env",
    HostCount = "host-count" | "-N",
    Ranks = "ranks" | "-n",
    RanksPerNode = "ranks-per-node" | "--ranks-per-node",
    GpusPerRank = "gpus-per-rank" | "--gpus-per-rank",
    CoresPerRank = "cores-per-rank" | "-c",
    Smt = "smt" | "--smt",
    Reserve = "reserve" | "--reserve",
    Locality = "locality" | "--locality",
    Order = "order" | "--order",
    Distribution = "distribution" | "--distribution",
    Policy = "policy" | "--policy",
    GpuVisibility = "gpu-visibility" | "--gpu-visibility",
    /// A rankfile or plan file. While there is one, it is checked and shown in place of the planner's layout.
    Rankfile = "rankfile",
    /// Set while the rankfile's editor is open but empty.
    RankfileCleared = "rankfile-cleared",
    /// The hosts that the rankfile's host indexes stand for.
    RankfileHosts = "rankfile-hosts",
    Slots = "slots" | "--slots",

    /// A launcher's name for
    Format = "format" | "--format",
    LauncherVersion = "launcher-version" | "--launcher-version",
    Bind = "bind" | "--bind",
    CpuIndex = "cpu-index" | "--cpu-index",
    /// A scheduler for
    Script = "script" | "--script",
    /// The program to start and its arguments, quoted as in a shell.
    Program = "program",

    /// How the picture numbers threads: `logical`; by default as the OS does.
    Numbers = "numbers",
    /// What the plan is shown beside: `horovod` or `observed`.
    Compare = "compare",
    /// The output of `rankplan whereami`.
    Observed = "observed",
    /// What a click on a core does: `select`; by default it reserves the core.
    Click = "click",
    /// The OS CPUs to give to a rank.
    SelectedCpus = "selected-cpus",
    /// The GPUs to give to a rank.
    SelectedGpus = "selected-gpus",
    /// The local rank that they are given to.
    Receiver = "receiver",

    /// An environment dump.
    Environment = "environment",
    /// Which variables the tables show: `espnet`; by default all that matter.
    Variables = "variables",
    Ignore = "ignore" | "--ignore",
    /// If set, the environment is also checked against the node.
    CheckNode = "check-node",
    /// Text that a table's rows must hold to be shown.
    Filter = "filter",

    /// The text for
    Devices = "devices" | "--devices",
    UcxVersion = "ucx-version" | "--ucx-version",
    /// What the application asks of UCX: `tag`, `rma` or `atomics`, between commas.
    Features = "features",
    /// Where its buffers are: `host`, `cuda` or `rocm`.
    Memory = "memory",
    /// `peer`, if it handles the failure of peers.
    ErrorMode = "error-mode",
    /// Variables changed in the transports view, as a JSON object; `null` unsets one.
    Overrides = "overrides",
}

impl Field {
    /// The field with this [key](Self::key).
    pub fn with_key(key: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|field| field.key() == key)
    }

    /// The field that an error of a [`Workspace`](super::Workspace) is about, if it is about one.
    pub fn at_fault(error: &Error) -> Option<Self> {
        Self::ALL.iter().copied().find(|field| error.input() == Some(field.name_in_errors()))
    }

    /// Makes this field the error's input. What the error named before, such as a variable, stays in its message.
    pub(super) fn blame(self, error: Error) -> Error {
        let blamed = match error.input() {
            None | Some("") if error.line().is_none() => Error::new(error.message()),
            None | Some("") => Error::new(error.message()).at_line(error.line().unwrap_or(1)),
            Some(_) if Self::at_fault(&error).is_some() => return error,
            Some(_) => Error::new(error.to_string()),
        };
        blamed.with_hint(error.hint().unwrap_or_default()).in_input(self.name_in_errors())
    }

    fn name_in_errors(self) -> &'static str {
        self.flag().unwrap_or(self.key())
    }
}
