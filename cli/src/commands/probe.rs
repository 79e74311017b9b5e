//! `rankplan probe`.

use std::path::PathBuf;

use rankplan_core::Result;

use super::Outcome;
use crate::output::ReportFlags;
use crate::probe::{self, Scope};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  rankplan probe --format json -o node.json\n  rankplan plan --node node.json -N 4"
)]
pub struct Probe {
    /// Read the sys and proc saved under DIR, and nothing of this machine
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,

    /// Count every CPU that the cgroup allows, even if a launcher bound this process to fewer
    #[arg(long)]
    ignore_affinity: bool,

    #[command(flatten)]
    output: ReportFlags,
}

impl Probe {
    pub fn run(self) -> Result<Outcome> {
        let scope = if self.ignore_affinity { Scope::Cgroup } else { Scope::Affinity };
        let node = self.root.map_or_else(|| probe::live(scope), |root| probe::saved(&root, scope))?;
        self.output.show(|| node.report(), || node.to_json())?;
        Ok(Outcome::Done)
    }
}
