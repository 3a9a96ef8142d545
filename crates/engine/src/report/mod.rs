//! Pure views of results: text, JUnit, Markdown, HTML and exports.

mod advice;
mod audit;
mod diff;
mod html;
mod interface;
mod junit;
mod markdown;
mod names;
mod phrases;
mod programbench;
mod reach;
mod recorded;
mod screens;
mod source;
mod tasks;
mod text;
mod title;
mod verdicts;

pub use advice::{Situation, next_steps};
pub use audit::audit_text;
pub use html::html;
pub use interface::Learned;
pub use junit::junit;
pub use markdown::{bug_report, markdown};
pub use names::unjudged_reason;
pub use programbench::{Export, eval_json, programbench, task_yaml};
pub use tasks::{crafted_text, score_text, statement};
pub use text::{case_in_full, finding_in_full, text, tried};
pub use title::{label_from_byte, output_name, title, title_of_ignored, title_of_refused_use, unstable_title};
pub use verdicts::{grade_text, task_text};
