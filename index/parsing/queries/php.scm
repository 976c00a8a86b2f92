(function_definition name: (_) @name) @function
(method_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(trait_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(const_element (name) @name) @declaration

(namespace_use_declaration) @import
(namespace_use_clause . [(qualified_name) (name)] @module)
[(require_expression (_ (string_content) @module))
 (require_once_expression (_ (string_content) @module))
 (include_expression (_ (string_content) @module))
 (include_once_expression (_ (string_content) @module))]
