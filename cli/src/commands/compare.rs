//! `rankplan compare`.

use rankplan_core::Result;

use super::{Outcome, Strictness};
use crate::node_source;
use crate::output::ReportFlags;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    srun --ntasks-per-node=1 rankplan probe --format json > cluster.jsonl\n  \
    rankplan compare cluster.jsonl")]
pub struct Compare {
    /// Files with any number of probes, or with one description of another kind; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<String>,

    #[command(flatten)]
    strictness: Strictness,

    #[command(flatten)]
    output: ReportFlags,
}

impl Compare {
    pub fn run(self) -> Result<Outcome> {
        let cluster = node_source::load_all(&self.files)?;
        self.output.show(|| cluster.report(), || cluster.to_json())?;
        Ok(self.strictness.outcome(&cluster.findings()))
    }
}
