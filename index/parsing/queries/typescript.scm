; Read after javascript.scm.
(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(type_alias_declaration name: (_) @name) @function
(enum_declaration name: (_) @name) @function
(internal_module name: (_) @name) @scope
(function_signature name: (_) @name) @declaration
(public_field_definition name: (_) @name value: (arrow_function) @function) @wrapper
(ambient_declaration) @wrapper
