import java.io.File;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.message.BinaryMessageDecoder;
import org.apache.avro.message.MissingSchemaException;

/** Takes triples of files: a record, version 1 of its schema, and the version that wrote it. Prints a line for each. */
public class Check {
  public static void main(String[] args) throws Exception {
    for (int at = 0; at < args.length; at += 3) {
      byte[] value = Files.readAllBytes(Path.of(args[at]));
      Schema first = new Schema.Parser().parse(new File(args[at + 1]));
      Schema writer = new Schema.Parser().parse(new File(args[at + 2]));

      Class<?> generated = Class.forName(writer.getFullName());
      Object read = generated.getMethod("fromByteBuffer", ByteBuffer.class).invoke(null, ByteBuffer.wrap(value));
      Object written = generated.getMethod("toByteBuffer").invoke(read);

      var old = new BinaryMessageDecoder<GenericRecord>(GenericData.get(), first);
      boolean needsWriter = false;
      try {
        old.decode(value);
      } catch (MissingSchemaException error) {
        needsWriter = true;
      }
      old.addSchema(writer);
      System.out.printf("[%b, %b, %s]%n", ByteBuffer.wrap(value).equals(written), needsWriter, old.decode(value));
    }
  }
}
