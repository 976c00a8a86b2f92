(function_declaration name: (simple_identifier) @name) @function
(class_declaration name: (type_identifier) @name) @class
(class_declaration name: (user_type) @name) @scope
(protocol_declaration name: (_) @name) @class
(init_declaration "init" @name) @function
(protocol_function_declaration name: (simple_identifier) @name) @declaration
(typealias_declaration "typealias" . (type_identifier) @name) @declaration
(source_file (property_declaration name: (pattern (simple_identifier) @name)) @declaration)

(import_declaration (identifier) @module) @import
