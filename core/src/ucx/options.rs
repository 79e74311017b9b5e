//! What the application asks of UCX, which no variable shows.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use super::Version;
use crate::text::{did_you_mean, quoted};
use crate::{Error, Result};

/// A kind of operation that an application asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Feature {
    /// Tagged messages, as for MPI's send and receive.
    Tag,
    /// One-sided puts and gets.
    Rma,
    /// Remote atomic operations.
    Atomics,
}

/// Where an application's buffers are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Memory {
    /// In main memory.
    #[default]
    Host,
    /// On NVIDIA GPUs too.
    Cuda,
    /// On AMD GPUs too.
    Rocm,
}

/// Whether an application asks to be told when a peer fails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ErrorMode {
    /// It does not, as is usual under MPI.
    #[default]
    None,
    /// It does, as UCX-Py and NIXL do.
    Peer,
}

/// Gives an enum its list of values, and reads and prints their names.
macro_rules! choices {
    ($choice:ident, $noun:literal, $($value:ident = $name:literal),+) => {
        impl $choice {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$value),+];
        }

        impl fmt::Display for $choice {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$value => $name),+ })
            }
        }

        impl FromStr for $choice {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                position(text, &[$($name),+], $noun).map(|index| Self::ALL[index])
            }
        }
    };
}

choices!(Feature, "a feature", Tag = "tag", Rma = "rma", Atomics = "atomics");
choices!(Memory, "a type of memory", Host = "host", Cuda = "cuda", Rocm = "rocm");
choices!(ErrorMode, "an error mode", None = "none", Peer = "peer");

fn position(text: &str, names: &[&str], noun: &str) -> Result<usize> {
    names.iter().position(|name| name.eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
        let guess = did_you_mean(text, names.iter().copied());
        Error::new(format!("{} is not {noun}", quoted(text)))
            .with_hint(format!("{guess}use one of: {}", names.join(", ")))
    })
}

/// The release, the application's requests, and how to show the answer. Change the default.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The release. By default, the one that the text names, else the newest that fits it.
    pub version: Option<Version>,
    /// The context's name in the tables' titles. By default, the one in a log.
    pub context: Option<String>,
    /// The operations in use. By default, tagged messages.
    pub features: Vec<Feature>,
    /// Where the buffers are.
    pub memory: Memory,
    /// Whether failures of peers are reported.
    pub error_mode: ErrorMode,
    /// The job's ranks. Large jobs move from `rc` to `dc`.
    pub ranks: u32,
    /// The ranks that share a node's adapters.
    pub ranks_per_node: u32,
    /// Say which setting disabled each entry.
    pub reasons: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            version: None,
            context: None,
            features: vec![Feature::Tag],
            memory: Memory::Host,
            error_mode: ErrorMode::None,
            ranks: 1,
            ranks_per_node: 1,
            reasons: false,
        }
    }
}
