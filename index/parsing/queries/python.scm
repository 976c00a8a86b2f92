(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @class
(decorated_definition) @wrapper
(module (expression_statement (assignment left: (identifier) @name)) @declaration)
(type_alias_statement left: (_) @name) @declaration

[(import_statement) (import_from_statement) (future_import_statement)] @import
(import_statement name: [(dotted_name) @module (aliased_import name: (_) @module)])
(import_from_statement
  module_name: (_) @module
  [name: (dotted_name) @member name: (aliased_import name: (_) @member) (wildcard_import)])
