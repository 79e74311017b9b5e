//! `rankplan node`.

use rankplan_core::{Result, node};

use super::Outcome;
use crate::node_source;
use crate::output::{Destination, Format};

/// Show a node description, or list the presets
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rankplan node frontier")]
pub struct Node {
    /// A preset, a file, or a shape such as sockets=2,cores=44,threads=4,gpus=6
    source: Option<String>,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    destination: Destination,
}

impl Node {
    pub fn run(self) -> Result<Outcome> {
        match &self.source {
            Some(source) => {
                let node = node_source::load(source)?;
                self.destination.show(self.format, || node.report(), || node.to_json())?;
            }
            None => {
                let names: Vec<&str> = node::preset_names().collect();
                let json =
                    || serde_json::json!({"schema": "rankplan.presets/1", "presets": names}).to_string();
                self.destination.show(self.format, node::presets_report, json)?;
            }
        }
        Ok(Outcome::Done)
    }
}
