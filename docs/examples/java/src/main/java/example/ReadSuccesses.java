package example;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.message.BinaryMessageDecoder;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import retranslate.Success;

/** Prints each success. Its arguments are the bootstrap servers and the topic. */
public class ReadSuccesses {
  public static void main(String[] args) throws IOException {
    // A record names the schema that wrote it by a fingerprint, so the decoder must know every version.
    BinaryMessageDecoder<Success> decoder = Success.createDecoder(null);
    for (String version : List.of("/success.v1.avsc", "/success.v2.avsc")) {
      decoder.addSchema(new Schema.Parser().parse(ReadSuccesses.class.getResourceAsStream(version)));
    }

    Map<String, Object> settings = Map.of(
        "bootstrap.servers", args[0],
        "group.id", "read-" + args[1],
        "auto.offset.reset", "earliest",
        "isolation.level", "read_committed"); // Java's default also shows what was aborted
    try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new ByteArrayDeserializer())) {
      consumer.subscribe(List.of(args[1]));
      while (true) {
        for (var record : consumer.poll(Duration.ofSeconds(1))) {
          Success success = decoder.decode(record.value());
          System.out.println(success.getId() + "\t" + success.getLanguageTo() + "\t" + success.getTranslatedText());
        }
      }
    }
  }
}
