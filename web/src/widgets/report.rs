//! Core's tables and findings as HTML.

use std::rc::Rc;

use rankplan_core::workspace::Field;
use rankplan_core::{Block, Finding, Report, Table, printable};
use yew::prelude::*;

use super::worded;
use crate::browser;
use crate::store::{Action, use_store};

const MOST_ROWS: usize = 400;
const MOST_FINDINGS: usize = 100;
/// Shorter cells stay on one line.
const LONG_CELL: usize = 26;

fn matches(row: &[String], filter: &str) -> bool {
    filter.is_empty() || row.iter().any(|cell| cell.to_lowercase().contains(filter))
}

/// The rows that hold the filter, which is in lower case. Rows with a seat id light their rank.
pub fn table(table: &Table, filter: &str, seat_ids: &[u64]) -> Html {
    let rows: Vec<_> = table.rows().iter().enumerate().filter(|(_, row)| matches(row, filter)).collect();
    let cell = |text: &String| {
        let shown = text.split('\n').map(printable).collect::<Vec<_>>().join("\n");
        html! { <td class={classes!((text.len() > LONG_CELL).then_some("long"))}>{shown}</td> }
    };
    let row = |&(place, cells): &(usize, &Vec<String>)| {
        let seat = seat_ids.get(place).map(u64::to_string);
        html! { <tr tabindex={seat.as_ref().map(|_| "0")} data-seats={seat}>{for cells.iter().map(cell)}</tr> }
    };
    html! {
        if !rows.is_empty() {
            <div class="scroll" tabindex={seat_ids.is_empty().then_some("0")} role="group" aria-label={table.title().to_owned()}>
                <table>
                    <caption>{table.title()}</caption>
                    <thead><tr>{for table.header().iter().map(|name| html! { <th scope="col">{name}</th> })}</tr></thead>
                    <tbody>{for rows.iter().take(MOST_ROWS).map(row)}</tbody>
                </table>
                if rows.len() > MOST_ROWS {
                    <p class="faint">{format!("The first {MOST_ROWS} of {} rows are shown.", rows.len())}</p>
                }
            </div>
        }
    }
}

#[derive(Properties, PartialEq)]
pub struct ReportProps {
    pub report: Rc<Report>,
    #[prop_or_default]
    pub filter: String,
    /// Leaves out the findings, for a view that shows them itself.
    #[prop_or_default]
    pub tables_only: bool,
}

#[component]
pub fn ReportView(props: &ReportProps) -> Html {
    let filter = props.filter.trim().to_lowercase();
    let block = |block: &Block| match block {
        Block::Table(rows) => table(rows, &filter, &[]),
        Block::Text(text) => html! { <p class="prose">{worded(text)}</p> },
        Block::Findings(findings) if !props.tables_only => {
            html! { <FindingList findings={findings.clone()} /> }
        }
        _ => Html::default(),
    };
    let has_match = |block: &Block| matches!(block, Block::Table(table) if table.rows().iter().any(|row| matches(row, &filter)));
    html! {
        <div class="stack">
            if !filter.is_empty() && !props.report.blocks().iter().any(has_match) {
                <p role="status">{"No row matches the filter."}</p>
            }
            {for props.report.blocks().iter().map(block)}
        </div>
    }
}

#[derive(Properties, PartialEq)]
pub struct FindingsProps {
    pub findings: Vec<Finding>,
    /// The field whose lines the findings point at.
    #[prop_or_default]
    pub source: Option<Field>,
}

#[component]
pub fn FindingList(props: &FindingsProps) -> Html {
    let store = use_store();
    let item = |finding: &Finding| {
        let jump = props.source.zip(finding.line).map(|(field, line)| {
            let store = store.clone();
            let onclick = move |_| {
                if !browser::select_line(field.key(), line) {
                    store.dispatch(Action::Tell(Some(Ok(format!(
                        "Line {line}: {}",
                        store.workspace.line(field, line)
                    )))));
                }
            };
            html! { <button class="link" {onclick}>{format!("line {line}")}</button> }
        });
        html! {
            <li class={finding.severity.to_string()}>
                <b>{finding.severity.to_string()}</b>{" "}{worded(&finding.message)}{" "}{jump}
                <p>{worded(&finding.hint)}{" "}<code class="id">{format!("[{}]", finding.check)}</code></p>
            </li>
        }
    };
    html! {
        if !props.findings.is_empty() {
            <ul class="findings">
                {for props.findings.iter().take(MOST_FINDINGS).map(item)}
                if props.findings.len() > MOST_FINDINGS {
                    <li class="note">{format!("{} more are not shown.", props.findings.len() - MOST_FINDINGS)}</li>
                }
            </ul>
        }
    }
}
