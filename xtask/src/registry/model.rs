//! The parts of the registry that say what a command's arguments point to.

use std::collections::{BTreeMap, BTreeSet};

use roxmltree::{Document, Node};

/// A parameter or a struct's member.
pub struct Field<'a> {
    pub name: &'a str,
    pub type_name: &'a str,
    pub pointers: usize,
    pub constant: bool,
    pub fixed_len: Option<String>,
    pub len: Option<&'a str>,
    pub stride: Option<&'a str>,
    pub structure_type: Option<&'a str>,
}

pub struct Command<'a> {
    /// The command's name, then its aliases.
    pub names: Vec<&'a str>,
    pub only_sets_state: bool,
    /// Without the command buffer.
    pub parameters: Vec<Field<'a>>,
}

pub struct Struct<'a> {
    pub union: bool,
    pub members: Vec<Field<'a>>,
    pub extends: Vec<&'a str>,
}

pub struct Registry<'a> {
    pub header_version: &'a str,
    pub commands: BTreeMap<&'a str, Command<'a>>,
    pub structs: BTreeMap<&'a str, Struct<'a>>,
}

impl<'a> Registry<'a> {
    pub fn read(document: &'a Document) -> Self {
        let root = document.root_element();
        let released = released_names(root);
        let section = |name, item| children(root, name).flat_map(move |all| children(all, item));

        let mut commands = BTreeMap::new();
        for node in section("commands", "command") {
            let Some(proto) = children(node, "proto").next().map(field) else { continue };
            // The few commands that return a value are left to the stubs for unknown ones.
            if proto.name.starts_with("vkCmd")
                && proto.type_name == "void"
                && released.contains(proto.name)
            {
                let parameters = children(node, "param").skip(1).map(field).collect();
                let only_sets_state = node.attribute("tasks") == Some("state");
                commands.insert(
                    proto.name,
                    Command { names: vec![proto.name], only_sets_state, parameters },
                );
            }
        }
        for node in section("commands", "command") {
            if let Some((name, target)) = node.attribute("name").zip(node.attribute("alias"))
                && let Some(command) = commands.get_mut(target)
            {
                command.names.push(name);
            }
        }

        let structs = section("types", "type").filter_map(|node| {
            let name = node.attribute("name").filter(|name| released.contains(name))?;
            let members: Vec<_> = children(node, "member").map(field).collect();
            let union = node.attribute("category") == Some("union");
            let extends = node.attribute("structextends").unwrap_or_default().split(',').collect();
            (!members.is_empty()).then_some((name, Struct { union, members, extends }))
        });
        let header_version = section("types", "type")
            .filter_map(|node| children(node, "name").next())
            .find(|name| name.text() == Some("VK_HEADER_VERSION"))
            .and_then(|name| name.tail());
        Self {
            header_version: header_version.unwrap_or_default().trim(),
            commands,
            structs: structs.collect(),
        }
    }
}

fn is_vulkan(apis: Option<&str>) -> bool {
    apis.is_none_or(|apis| apis.split(',').any(|api| api == "vulkan"))
}

fn children<'a, 'input>(
    node: Node<'a, 'input>,
    name: &'a str,
) -> impl Iterator<Item = Node<'a, 'input>> {
    node.children()
        .filter(move |child| child.has_tag_name(name) && is_vulkan(child.attribute("api")))
}

/// What core Vulkan and its final, platform-neutral extensions require.
fn released_names<'a>(root: Node<'a, '_>) -> BTreeSet<&'a str> {
    let extensions = children(root, "extensions").flat_map(|all| children(all, "extension"));
    let extensions = extensions
        .filter(|node| is_vulkan(node.attribute("supported")) && !node.has_attribute("platform"));
    let requirements =
        children(root, "feature").chain(extensions).flat_map(|node| children(node, "require"));
    requirements
        .flat_map(|node| node.children())
        .filter_map(|item| item.attribute("name"))
        .collect()
}

fn field<'a>(node: Node<'a, '_>) -> Field<'a> {
    let text_of =
        |tag| children(node, tag).next().and_then(|child| child.text()).unwrap_or_default();
    let declaration: String = node
        .children()
        .filter(|child| !child.has_tag_name("comment"))
        .filter_map(|child| child.text())
        .collect();
    let fixed_len =
        declaration.split_once('[').map(|(_, len)| len.trim_end().trim_end_matches(']').into());
    Field {
        name: text_of("name"),
        type_name: text_of("type"),
        pointers: declaration.matches('*').count(),
        constant: declaration.starts_with("const"),
        fixed_len,
        len: node.attribute("len"),
        stride: node.attribute("stride"),
        structure_type: node.attribute("values"),
    }
}
