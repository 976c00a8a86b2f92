(function_item name: (_) @name) @function
(macro_definition name: (_) @name) @function
(struct_item name: (_) @name) @class
(enum_item name: (_) @name) @class
(union_item name: (_) @name) @class
(trait_item name: (_) @name) @class
(impl_item type: (_) @name) @scope
(mod_item name: (_) @name body: (_)) @scope
(function_signature_item name: (_) @name) @declaration
(const_item name: (_) @name) @declaration
(static_item name: (_) @name) @declaration
(source_file (type_item name: (_) @name) @declaration)
(attribute_item) @lead

(use_declaration) @import
(use_declaration
  argument: [(scoped_identifier) @module (use_wildcard (_) @module) (use_as_clause path: (_) @module)])
(scoped_use_list
  path: (_) @module
  list: (use_list [(identifier) (scoped_identifier)] @member))
(mod_item name: (_) @module !body) @import
