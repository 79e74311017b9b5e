//! `rankplan count`.

use std::path::PathBuf;

use clap::ValueEnum;
use rankplan_core::Result;

use super::Outcome;
use crate::node_source;
use crate::output::{Destination, remark};
use crate::timing::stage;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  torchrun --nnodes \"$(rankplan count nodes)\" --nproc-per-node \"$(rankplan count gpus)\" train.py"
)]
pub struct Count {
    /// What to count
    #[arg(value_enum)]
    what: What,

    /// A dump; - is standard input [default: the live environment]
    #[arg(value_name = "DUMP")]
    file: Option<PathBuf>,

    /// The GPUs that a node has, where the environment does not show them
    #[arg(long, value_name = "K")]
    gpus_per_node: Option<u32>,

    /// Name the source of the number, on standard error
    #[arg(long)]
    explain: bool,

    #[command(flatten)]
    destination: Destination,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum What {
    Nodes,
    Ranks,
    Gpus,
}

impl Count {
    pub fn run(self) -> Result<Outcome> {
        let mut dumps = super::env::read(self.file.as_slice())?;
        // Looking at the machine is slow, so it waits until the variables alone have no answer.
        let needs_gpus =
            self.what == What::Gpus || (self.what == What::Nodes && dumps.count_nodes(None).is_err());
        if self.file.is_none() && self.gpus_per_node.is_none() && needs_gpus {
            dumps = dumps
                .with_installed_gpus(node_source::this_machine().map_or(0, |node| node.gpus().len() as u32));
        }
        let count = stage("count", || match self.what {
            What::Nodes => dumps.count_nodes(self.gpus_per_node),
            What::Ranks => dumps.count_ranks(),
            What::Gpus => Ok(dumps.count_gpus(self.gpus_per_node)),
        })?;
        self.destination.write_text(&format!("{}\n", count.value))?;
        if self.explain {
            remark(&format!("source: {}", count.source));
        }
        Ok(Outcome::Done)
    }
}
