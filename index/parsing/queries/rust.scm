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

(use_declaration argument: (_) @module) @import
(mod_item name: (_) @module !body) @import
