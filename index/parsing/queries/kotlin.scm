(function_declaration name: (_) @name (function_body (block) @body)?) @function
(class_declaration name: (_) @name [(class_body) (enum_class_body)]? @body) @class
(object_declaration name: (_) @name (class_body)? @body) @class
(type_alias type: (_) @name) @declaration
(source_file (property_declaration (variable_declaration . (identifier) @name)) @declaration)

(import (qualified_identifier) @module) @import
