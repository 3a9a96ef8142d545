//! What gives a name its meaning: functions, classes, constants and imports.

use tree_sitter::Node;

use super::script::{Language, Script, Span, above, is_function, is_statement, parts, under, words};

pub struct Definition {
    pub name: Vec<u8>,
    /// All that goes with it.
    pub span: Span,
    /// Otherwise it is an item of a list, a class or an object.
    pub is_statement: bool,
    pub form: Form,
}

#[derive(PartialEq)]
pub enum Form {
    /// A decorator may hand it to someone who never names it.
    Function {
        body: Span,
        is_decorated: bool,
    },
    /// A class, or a value that is made without side effects.
    Value,
    Import,
}

pub fn definitions(script: &Script) -> Vec<Definition> {
    under(script.root()).filter_map(|node| definition(script, node)).collect()
}

/// The last word of what a node assigns to.
pub fn assigned_name(script: &Script, node: Node) -> Option<Vec<u8>> {
    let target = match node.kind() {
        "assignment" | "assignment_expression" => node.child_by_field_name("left")?,
        "variable_declarator" => node.child_by_field_name("name")?,
        _ => return None,
    };
    matches!(target.kind(), "identifier" | "attribute" | "member_expression").then(|| last_word(script, target))?
}

fn last_word(script: &Script, node: Node) -> Option<Vec<u8>> {
    let text = script.text_of(node);
    words(text).last().map(|word| text[word].to_vec())
}

fn definition(script: &Script, node: Node) -> Option<Definition> {
    let field = |name: &str| node.child_by_field_name(name);
    let function = |node: Node, is_decorated: bool| {
        let body = node.child_by_field_name("body").filter(|_| is_function(node))?;
        Some(Form::Function { body: body.byte_range(), is_decorated })
    };
    let (name, form, whole) = match node.kind() {
        "function_definition"
        | "class_definition"
        | "function_declaration"
        | "generator_function_declaration"
        | "class_declaration"
        | "method_definition" => {
            let wrapper =
                node.parent().filter(|parent| matches!(parent.kind(), "decorated_definition" | "export_statement"));
            let form = function(node, wrapper.is_some()).unwrap_or(Form::Value);
            (last_word(script, field("name")?)?, form, wrapper.unwrap_or(node))
        }
        "pair" => (last_word(script, field("key")?)?, function(field("value")?, false)?, node),
        "assignment" | "assignment_expression" | "variable_declarator" => {
            let value = field("right").or(field("value"))?;
            let form = function(value, false).or(is_constant(script, node, value).then_some(Form::Value))?;
            let statement = node.parent().filter(|parent| is_statement(*parent))?;
            (assigned_name(script, node)?, form, if parts(statement).len() == 1 { statement } else { node })
        }
        "dotted_name" | "aliased_import" => python_import(script, node)?,
        "import_specifier" => (last_word(script, node)?, Form::Import, node),
        _ => return None,
    };
    Some(Definition { name, span: whole.byte_range(), is_statement: is_statement(whole), form })
}

/// Setting a field of another object, or calling something inside a function, may be all that the statement is for.
fn is_constant(script: &Script, assignment: Node, value: Node) -> bool {
    let owner = assignment.child_by_field_name("left").and_then(|left| left.child_by_field_name("object"));
    let calls = under(value).any(|node| matches!(node.kind(), "call" | "call_expression" | "new_expression" | "await"));
    let is_setting_up = script.language == Language::Python && !above(assignment).any(is_function);
    owner.is_none_or(|owner| matches!(script.text_of(owner), b"self" | b"this")) && (!calls || is_setting_up)
}

fn python_import<'a>(script: &Script, node: Node<'a>) -> Option<(Vec<u8>, Form, Node<'a>)> {
    let statement =
        node.parent().filter(|parent| matches!(parent.kind(), "import_statement" | "import_from_statement"))?;
    let names: Vec<Node> = statement.children_by_field_name("name", &mut statement.walk()).collect();
    let whole = if names.len() == 1 { statement } else { node };
    Some((last_word(script, node).filter(|_| names.contains(&node))?, Form::Import, whole))
}
