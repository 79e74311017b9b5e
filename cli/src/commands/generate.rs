//! `rankplan generate`.

use std::path::PathBuf;

use clap::CommandFactory;
use clap_complete::Shell;
use rankplan_core::{Error, Result};

use super::Outcome;
use crate::Cli;
use crate::output::Destination;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(rankplan generate completions bash)")]
pub struct Generate {
    #[command(subcommand)]
    what: What,
}

#[derive(clap::Subcommand)]
enum What {
    /// Print the completions for a shell
    Completions {
        /// The shell
        shell: Shell,
    },
    /// Write a man page for each command into a folder
    Man {
        /// An existing folder
        folder: PathBuf,
    },
}

impl Generate {
    pub fn run(self) -> Result<Outcome> {
        match self.what {
            What::Completions { shell } => {
                // The library panics if its writer fails, so it writes to memory.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "rankplan", &mut script);
                Destination::default().write(|out| out.write_all(&script))?;
            }
            What::Man { folder } => clap_mangen::generate_to(Cli::command(), &folder).map_err(|error| {
                Error::new(format!("cannot be written: {error}"))
                    .in_input(folder.display().to_string())
                    .with_hint("name an existing folder that you may write to")
            })?,
        }
        Ok(Outcome::Done)
    }
}
