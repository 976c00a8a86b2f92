; Read after c.scm.
(class_specifier name: (_) @name body: (_)) @class
(namespace_definition name: (_) @name) @scope
(alias_declaration name: (_) @name) @declaration
(template_declaration) @wrapper
